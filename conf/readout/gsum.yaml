gsum: true
