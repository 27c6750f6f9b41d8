"""What Tastemap refuses, each set above what real catalogues bring."""

from datetime import timedelta

ID_CHARACTERS = 256
TITLE_CHARACTERS = 1_000
DESCRIPTION_CHARACTERS = 20_000
LABEL_CHARACTERS = 256  # a genre, an attribute's name, a placement
ATTRIBUTE_CHARACTERS = 4_000  # room for a long image URL
GENRES_PER_ITEM = 100
ATTRIBUTES_PER_ITEM = 200
VALUES_PER_ATTRIBUTE = 500
TYPE_CHARACTERS = 64  # of an interaction
QUANTITY = 1e9
RATING_MAGNITUDE = 1e9  # squares still fit a float32
CLOCK_SKEW = timedelta(days=2)  # a local time sent as UTC is still let in
EASTMOST_ZONE = timedelta(hours=14)  # how far ahead of UTC a local time can be

HEAD_BYTES = 2**20  # a request's URL and headers
BODY_BYTES = 16 * 2**20
BODY_VALUES = 2_500_000  # in JSON, counted by commas and opening brackets
PUBLIC_BODY_VALUES = 500_000  # a full batch of events has 350,000
OBJECT_FIELDS = 1_000
UNKNOWN_PARAMETERS = 50
BATCH_ROWS = 50_000
LIST_LENGTH = 10_000
LIST_OFFSET = 1_000_000
FILTER_VALUES = 10_000
GROUP_USERS = 100
BASKET_ITEMS = 1_000
SHELVES, SHELF_DEPTH = 20, 1_000  # on a page; a shelf's offset and limit together
SEARCH_CHARACTERS, SEARCH_WORDS = 1_000, 30
RULES, PINNED_ITEMS, RULE_STRENGTH = 1_000, 100, 1_000  # in all; by one rule
TOKEN_SECONDS = 30 * 86_400
DIMENSIONS = 1_024
CLUSTERS = 10_000
VARIANTS = 10  # each one's model is held in memory
CONVERSION_VALUE = 1e12

FEWEST_PEOPLE = 3  # behind anything that the read key is shown
PUBLIC_PLACEMENTS = 1_000  # the busiest that only the read key has named are reported by name
PUBLIC_ORDERS_PER_CLICK = 100
PUBLIC_VISITOR_CHARACTERS = 16  # at least, as the id is all that guards a visitor's history
PUBLIC_INTERACTIONS = 500  # in a batch, and kept for each visitor
PUBLIC_INTERACTIONS_PER_HOUR = 1_000_000  # on each worker
PUBLIC_POSITIONS = 500  # how far down a list the read key can track

UNPACKED_BYTES = 50 * 2**30  # per archive; MovieLens 32M unpacks to under 1 GiB
UNPACKED_RATIO = 500  # text packs about 5 to 20 times; a bomb packs 1,000 times
ARCHIVE_NESTING = 2  # a zip of gzipped files or of workbooks
ARCHIVE_MEMBERS = 1_000
FILE_COLUMNS = 2_000
GRID_COLUMNS = 20_000  # a workbook's sheet has 16,384
LINE_CHARACTERS = 2_000_000
JSON_VALUE_BYTES = 64 * 2**20  # an array or JSON Lines may hold any number
SHEET_CELLS = 50_000_000
UPLOAD_BYTES = 256 * 2**20  # about ten million ratings; `tastemap import` takes any size
