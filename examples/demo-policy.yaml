# The built-in policy, but with no limit on a report's age, so that the recordings in this folder
# keep their decisions. A real gate should keep the limit.
max_report_age_hours: 0
