# Build settings for Chinese operations and procedures. A build's own configuration overrides them.
# Most texts have one term: the best is given even if unlikely, and a second only if likely.
choose: 0.55
last_resort: 0.02
