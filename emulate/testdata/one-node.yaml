platform: {sites: [{name: a, nodes: 1}]}
