"""Network namespaces, and the chain and traffic that run in them."""
