"""Frameworks as APX, TGF and ICCMA 2023 text: `reading`, its quick way for `regular` files, and
`writing`.
"""
