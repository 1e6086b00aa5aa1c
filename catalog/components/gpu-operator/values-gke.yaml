# GKE installs the driver.
driver: {enabled: false}
hostPaths: {driverInstallDir: /home/kubernetes/bin/nvidia}
toolkit: {installDir: /home/kubernetes/bin/nvidia}
gdrcopy: {enabled: false}
