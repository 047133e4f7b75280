"""Following a site's PostgreSQL. Its log says which rows changed, a mapping says what they mean
now, and the follower's memory says what is news. Only this folder imports the driver.
"""
