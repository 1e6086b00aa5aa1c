measurements:
- type: OS
  subtypes: [{subtype: release, data: {ID: ubuntu}}]
- type: NodeDifferences
  subtypes: [{subtype: a.b.c, data: {x: "n,m"}}]
