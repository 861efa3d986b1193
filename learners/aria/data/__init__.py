"""Preparing a table for ARIA.

decisions, labels   read a table's file as typed columns and a class for each row
targets, columns    check the classes; choose the columns that are worth learning from
identifiers         find the columns that only name things
frames              convert other libraries' tables to pandas
weights             turn sample and class weights into whole numbers
cuts, conditions    make the conditions on columns that arguments can have
examples            record which conditions hold on each row
"""
