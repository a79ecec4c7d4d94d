gatt: true
