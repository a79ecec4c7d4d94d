name: crossfit
