"""The one-shot colour-stripe sensor (Malassiotis and Strintzis 2008, section 2)."""
