_target_: null  # your own subclass of lrgnn.Block

