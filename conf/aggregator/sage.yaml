sage: true
