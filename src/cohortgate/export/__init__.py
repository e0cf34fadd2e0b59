"""`cohortgate export`: a folder's figures and tables, as files for a paper."""
