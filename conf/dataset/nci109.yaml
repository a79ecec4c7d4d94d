name: NCI109
counts: [4127, 122494, 132604]
