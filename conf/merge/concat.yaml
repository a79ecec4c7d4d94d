concat: true
