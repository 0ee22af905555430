# Settings. Every key is optional.
timeZone: Europe/Stockholm
