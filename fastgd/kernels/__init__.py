"""Every compiled loop: arrays in, arrays out, no policy and no allocation."""
