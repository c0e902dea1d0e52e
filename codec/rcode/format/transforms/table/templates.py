"""The instructions of a template, and the styles in which numbers are spelled.

Any byte from `LITERAL` on is copied to the text. All instructions but `TIME_PART` are followed by
the two bytes of a stream's number, and take that stream's next value.
"""

NEXT = 0  # the value is the template to go on with
REPEAT = 1  # the rest of this template runs that many more times
WORD = 2
INTEGER = 3
NUMBER = 4  # followed by a style
TIME = 5  # followed by the decimals of a second that the value counts; prints nothing
TIME_PART = 6  # followed by a part and its least number of digits
LITERAL = 7

# A style is eight signed bytes. All zeros spell a plain integer.
SCALE = 0  # the value is the number times ten to this power
ZEROS = 1  # zeros pad the whole part to this many digits, and one more
DECIMALS = 2  # the fraction keeps or gains trailing zeros up to this length
WIDTH = 3  # spaces pad the number to this width, on the left, or on the right if negative
FLAGS = 4
EXPONENT_ZEROS = 5
LEAST_PLAIN, GREATEST_PLAIN = 6, 7  # under `SCIENTIFIC`, these exponents are still written out
STYLE_BYTES = 8

PLUS_SIGN, MINUS_SIGN = 1, 2  # before a value that is not negative
DECIMAL_COMMA = 4
SCIENTIFIC = 8
CAPITAL_E = 16
EXPONENT_PLUS = 32

YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, FRACTION, MONTH_NAME = range(8)
MONTH_NAMES = b"JanFebMarAprMayJunJulAugSepOctNovDec"
MAX_TIME_DECIMALS = 9
