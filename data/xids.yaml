# What an Xid raised during the burn says about the GPU. Codes are NVIDIA's; the classes are ours.
#   hardware     the GPU or its slot is at fault
#   reset        the GPU needs a reset before it can be judged
#   application  normally a program's own error, but suspect when the program is this burn
#   notice       needs no action
# A code that is not listed is held.
hardware:
  48: an uncorrectable memory error
  54: auxiliary power is missing
  64: a bad row or page could not be replaced
  79: the GPU fell off the bus
  95: a memory error that could not be contained
reset:
  46: the GPU stopped processing
  62: an internal controller halted
  63: a bad row or page awaits replacement
  74: an NVLink error, perhaps the peer's
  92: a high rate of corrected memory errors
  94: a memory error that was contained
  109: a context switch timed out
  119: the GPU's firmware timed out
  120: the GPU's firmware reported an error
  140: an unrecovered ECC error
  154: the driver asks for a recovery action
application:
  13: an engine exception
  31: a page fault on the GPU
  43: a channel was stopped
  45: clean-up after another error
notice:
  37: a firmware notice
  38: a firmware watchdog notice
  93: an InfoROM wear notice
