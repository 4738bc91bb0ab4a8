module example.com/resize

go 1.26.0
