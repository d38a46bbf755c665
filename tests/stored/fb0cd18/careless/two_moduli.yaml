task: {name: expressions, operators: 1, modulus: [7, 11]}
size: 12
