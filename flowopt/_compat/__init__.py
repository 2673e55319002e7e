"""Every private name of another library that flowopt uses, and what differs between versions."""
