# Keys are hidden like any other value. These hold nothing personal, so reports may show them.
redact: {readable: [shop, number, request]}
