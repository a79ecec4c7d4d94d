gin: true
