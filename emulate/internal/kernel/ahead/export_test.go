package ahead

// ShareAllWindows has c use its cores also where that does not pay.
func (c *Cores) ShareAllWindows() { c.least = 1 }
