"""What fastid knows of the things that it identifies: their roles, placeholders and look-alikes."""
