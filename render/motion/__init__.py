"""Generated people who perform moving gestures, and who move idly between them."""
