"""Frameworks as APX, TGF and ICCMA 2023 text: `reading` and `writing`."""
