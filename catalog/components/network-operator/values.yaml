nfd: {enabled: false}
