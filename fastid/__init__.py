"""Who in this registry is this noisy record, if anyone?"""
