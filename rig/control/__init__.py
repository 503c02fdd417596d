"""Who is in control of a rig, and the cursor, pinch and grab that their hands give."""
