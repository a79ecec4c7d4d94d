name: bayes
