"""Define the word lists from which synthetic bios, posts, groups and locations are sampled."""

# Each value is "role: words". Every topic has the same number of words.
_TOPICS = {
    "cycling": "cyclist: bicycle gravel peloton saddle pedal climb descent chain derailleur sprint helmet "
    "tandem puncture cadence jersey handlebars commute velodrome spokes pannier",
    "baking": "baker: sourdough crust oven flour yeast croissant brioche cinnamon pastry dough bagel "
    "scones meringue butter rye focaccia icing crumb ginger tart",
    "astronomy": "stargazer: telescope nebula galaxy comet eclipse orbit saturn meteor moon aurora "
    "constellation quasar jupiter observatory supernova planet horizon pulsar zenith starlight",
    "gardening": "gardener: compost seedlings tomatoes tulips pruning greenhouse mulch harvest roses basil "
    "allotment weeds orchard trellis dahlias soil lavender ferns bulbs pumpkin",
    "jazz": "jazz fan: saxophone trumpet bebop swing quartet improvisation ballad clarinet groove blues "
    "trombone standards vinyl chords solo ragtime session brass tempo riff",
    "coffee": "barista: espresso roast beans grinder latte crema filter arabica cappuccino brew mocha "
    "kettle aroma decaf cafe foam cortado cupping blend mug",
    "hiking": "hiker: summit trail ridge boots valley compass waterfall glacier backpack switchback cairn "
    "meadow canyon tent sunrise scramble moor blisters lookout wilderness",
    "photography": "photographer: lens aperture shutter portrait tripod exposure darkroom film bokeh focus "
    "negative lighting monochrome viewfinder macro prints contrast silhouette camera panorama",
    "chess": "chess player: gambit endgame bishop knight rook checkmate opening blitz pawn castling "
    "stalemate tactics grandmaster sacrifice tournament queen puzzle blunder rating sicilian",
    "sailing": "sailor: harbour mainsail anchor regatta tide keel breeze dinghy mast rudder spinnaker "
    "mooring lighthouse knots deck voyage starboard catamaran buoy gale",
    "programming": "programmer: compiler python debugging database refactoring algorithm server kernel "
    "syntax testing release library terminal cache threads recursion parser commit latency browser",
    "birding": "birdwatcher: heron warbler binoculars migration kingfisher owl nest plumage sparrow "
    "wetland falcon puffin songbird feathers robin estuary swallow osprey finch woodpecker",
    "pottery": "potter: clay glaze kiln wheel porcelain stoneware teapot vase firing bowl terracotta "
    "ceramics slip trimming studio celadon earthenware jug tiles sculpture",
    "running": "runner: marathon intervals pace stride trainers relay track jogging stamina stretching "
    "medal splits treadmill hills recovery mileage finish hurdles laps warmup",
    "cinema": "film buff: director screenplay premiere documentary thriller festival subtitles sequel "
    "noir matinee trailer actress western animation soundtrack montage popcorn comedy casting credits",
    "cooking": "home cook: noodles curry garlic dumplings risotto saffron broth chilli skillet paprika "
    "ramen marinade recipe coriander lentils tacos sesame wok stew lemongrass",
    "poetry": "poet: sonnet stanza haiku verse rhyme metaphor elegy anthology lyric couplet notebook "
    "imagery ode metre recital manuscript limerick epic draft muse",
    "knitting": "knitter: yarn wool needles sweater cables scarf mittens stitch pattern merino crochet "
    "cardigan skein socks alpaca shawl lace weaving tweed spindle",
    "football": "football fan: striker penalty goalkeeper derby stadium midfield offside league corner "
    "referee transfer volley captain fixture tackle trophy winger kickoff supporters promotion",
    "diving": "diver: reef coral snorkel wreck turtle octopus lagoon fins manta plankton seahorse kelp "
    "dolphin jellyfish wetsuit atoll depth shark anemone bubbles",
    "history": "historian: archive empire medieval manuscripts castle dynasty ruins museum treaty roman "
    "chronicle excavation viking relic pharaoh revolution parchment siege bronze monastery",
    "gaming": "gamer: console quest dungeon speedrun arcade pixel joystick boss multiplayer platformer "
    "loot avatar checkpoint strategy sandbox controller wizard guild respawn leaderboard",
    "architecture": "architect: facade concrete atrium skyline blueprint cathedral brutalism arches "
    "courtyard staircase pavilion columns dome masonry tower balcony vault terrace bridge skylight",
    "painting": "painter: watercolour canvas easel palette brushes sketch gouache pigment gallery acrylic "
    "charcoal mural ochre landscape indigo varnish pastel fresco crimson exhibition",
    "railways": "train spotter: locomotive platform timetable sleeper viaduct tram signal carriage steam "
    "junction tunnel express ticket station gauge freight conductor metro funicular depot",
    "woodwork": "woodworker: chisel walnut dovetail lathe oak sawdust plane workbench maple joinery "
    "veneer cabinet mallet timber sanding drawer carving clamp cedar mortise",
    "climbing": "climber: bouldering crag belay rope granite chalk overhang harness crimp carabiner "
    "limestone rappel pitch foothold traverse slab ascent ledge chimney sandstone",
    "tea": "tea drinker: oolong matcha jasmine sencha infusion leaves darjeeling chamomile steeping chai "
    "assam ceremony bergamot teacup peppermint rooibos caddy samovar hibiscus biscuits",
    "theatre": "actor: rehearsal stage audition monologue curtain costume playwright backstage tragedy "
    "encore props spotlight musical ensemble script applause understudy farce ovation scenery",
    "weather": "storm chaser: thunder forecast drizzle lightning cumulus rainbow blizzard monsoon fog "
    "barometer hail frost tornado humidity radar snowfall heatwave cyclone clouds downpour",
    "languages": "linguist: grammar dialect vowels translation idiom alphabet etymology accent verbs "
    "dictionary fluency phonetics proverb slang vocabulary spelling syllable bilingual calligraphy pronoun",
    "robotics": "tinkerer: robot sensor servo soldering circuit drone battery motor firmware gripper "
    "prototype gears voltage antenna resistor actuator wiring laser magnet gyroscope",
    "beekeeping": "beekeeper: honey hive pollen nectar swarm beeswax apiary honeycomb clover blossom "
    "smoker colony propolis bumblebee heather frames brood foraging wildflowers mead",
    "mathematics": "mathematician: theorem proof algebra topology primes geometry calculus matrix lemma "
    "infinity fractal symmetry integral conjecture probability polygon vector equation graph axiom",
    "dancing": "dancer: tango salsa ballet waltz choreography rhythm flamenco pirouette samba ballroom "
    "footwork foxtrot partner rumba posture polka twirl disco mambo carnival",
    "travel": "traveller: passport hostel ferry itinerary island bazaar souvenir postcard airport visa "
    "desert luggage village coastline guidebook caravan temple border layover oasis",
}
TOPICS = list(_TOPICS)
TOPIC_ROLES = [entry.split(": ")[0] for entry in _TOPICS.values()]
TOPIC_WORDS = [word for entry in _TOPICS.values() for word in entry.split(": ")[1].split()]
WORDS_PER_TOPIC = len(TOPIC_WORDS) // len(TOPICS)

_GENERIC_WORDS = (
    "brilliant lovely splendid glorious cosy epic curious gentle wild quiet golden magical perfect tricky "
    "stubborn honest cheerful dreamy fierce humble jolly marvellous mellow nimble peaceful radiant rustic "
    "serene snug stellar superb tidy vivid witty bold breezy charming crisp dazzling elegant weekend "
    "morning midnight autumn winter summer spring sunday friday evening friends family neighbours project "
    "adventure practice ritual obsession experiment progress patience chaos treasure surprise daydream "
    "lesson victory disaster bargain masterpiece mystery tradition challenge holiday workshop reunion"
)
# Words that occur in every topic. Each persona prefers a few of them.
GENERIC_WORDS = _GENERIC_WORDS.split()

# These contain only stop words, so that only the sampled words appear in a word cloud.
SENTENCE_PREFIXES = [
    "", "", "", "More ", "Some ", "All about ", "Just ", "My ", "This ", "Our ", "So ", "Now for ",
]  # fmt: skip
WORD_SEPARATORS = [
    " ", " ", ", ", ", ", " and ", " and ", " with ", " for the ", " after ", " before ", ", then ",
]  # fmt: skip
SENTENCE_SUFFIXES = [".", ".", ".", "!", "!", "?", "...", " again."]
GROUP_SUFFIXES = ["club", "society", "circle", "collective"]

_LOCATIONS = (
    "Singapore, Lisbon, Nairobi, Montréal, Kraków, Osaka, São Paulo, Melbourne, Reykjavík, Chennai, Dublin, "
    "Zürich, Bogotá, Hanoi, Accra, Oslo, Seattle, Istanbul, Valencia, Taipei, Glasgow, Tallinn, Cape Town, "
    "Auckland, Marseille, Busan, Lima, Utrecht, Penang, Bologna"
)
LOCATIONS = _LOCATIONS.split(", ")
