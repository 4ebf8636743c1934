"""How accelerate() switches the models of each toolkit. Nothing here imports one."""
