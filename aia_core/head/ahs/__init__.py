"""The AHS model, on diffusers. Only these modules import it, and only when they are used."""
