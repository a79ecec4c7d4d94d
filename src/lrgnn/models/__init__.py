"""Search spaces and the networks that realise them."""
