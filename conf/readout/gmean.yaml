gmean: true
