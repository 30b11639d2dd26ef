encapsulation: None
createPools: false
