"""The APX, TGF and ICCMA 2023 file formats for frameworks.

reading     text to names and attacks, with errors that give their line
regular     a faster reader, for files with one plain statement on each line
writing     names and attacks to text
"""
