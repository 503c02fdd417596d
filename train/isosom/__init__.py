"""Isometric self-organising maps (Guan, Feris and Turk 2006; Guan and Turk 2007)."""
