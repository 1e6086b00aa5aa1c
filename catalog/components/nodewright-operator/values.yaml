fullnameOverride: skyhook-operator
