mema: true
