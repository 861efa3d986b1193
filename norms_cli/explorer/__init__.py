"""`norm play`: a page on which you change the facts and watch the verdict change.

server       the web application, and whom it answers
files        the rules and the table, which are read again when they are saved
cases        the rows of the table, and ways through them
state        what the user has entered; the page sends it with each request
controls     each input's control, and its text as a fact
actions      what each button does to the state
scene        the verdicts that the state leads to
duty_lines   a bar for each duty, along the time
as_test      the state as a `test`
page         all of that as HTML, by the templates here and the report's own views
"""
