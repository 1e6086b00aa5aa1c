# What an Xid says about a GPU. Codes are NVIDIA's; the classes are ours. A key is a list of codes
# and ranges. A code that is not listed is held.
#   hardware     the GPU or its slot is at fault
#   suspect      points at hardware, but does not prove it
#   reset        the GPU needs a reset before it can be judged; its counters then say the rest
#   application  a program's own error: it holds nothing, unless the program is our burn
#   notice       needs no action
xid:
  hardware:
    54: auxiliary power is missing
    64: a bad row or page could not be replaced
    79: the GPU fell off the bus
  suspect:
    74: an NVLink error, perhaps the peer's
    92: a high rate of corrected memory errors
    121, 173: a fault on the C2C link to the CPU
    157, 161: a faulty unit could not be retired
    167, 176: errors or a timeout on the PCIe link
    168, 175: a fault in the memory subsystem
  reset:
    46: the GPU stopped processing
    48, 171, 172: an uncorrectable memory error
    62: an internal controller halted
    63: a bad row or page awaits replacement
    95: a memory error that could not be contained
    109, 158: an operation timed out inside the GPU
    110: a security fault
    119: the GPU's firmware timed out
    120: the GPU's firmware reported an error
    136: an NVLink could not be trained
    140: an unrecovered ECC error
    143: the GPU failed to initialise
    144-150, 155: an NVLink error
    154: the driver asks for a recovery action
    156, 160: a unit or memory channel awaits retirement
  application:
    8, 11, 25, 32, 69, 80: a stalled or bad command stream
    13: an engine exception
    31: a page fault on the GPU
    39-41, 68, 70-72, 75-77, 82-86, 88, 89, 96-105, 126-135, 139: a fault in a copy or media engine
    43: a channel was stopped
    45: clean-up after another error
    94: a memory error that was contained
  notice:
    37, 38, 44, 66, 67, 93, 106, 107, 137, 141: a driver or firmware notice

# The same for NVSwitches. A line that says "Fatal" makes any code at least a reset.
#   transient    held only if it repeats; so is any code that is not listed
sxid:
  suspect:
    10003, 12020, 22003, 22011, 23001-23017: a switch error that is always fatal
  reset:
    10001, 10002: the host could not access the switch
    10004, 10005: the switch overheated
    20034: a link dropped, often because its GPU did
    22012: a link interrupt
  transient:
    11004, 12028: an access or routing error
    19084, 20001, 20009, 20012, 22013: a link error that the switch recovered from
  notice:
    11012, 11021-11023, 12021, 12023, 15008, 15011, 24001-24003: a corrected memory error
    19049, 19055, 19057, 19059, 19062, 19065, 19068, 19071: a corrected memory error in a link
