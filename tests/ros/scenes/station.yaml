station: {}
