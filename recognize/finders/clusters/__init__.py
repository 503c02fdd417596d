"""Finding and posing hands with no network (Malassiotis and Strintzis 2008, sections 3 to 5)."""
