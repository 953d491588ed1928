# Model-written slots, from which `fields.py` draws forms.
# "a|b" are two ways to say one thing. In a phrase, {n} is the slot's noun and {v} its value.
# No slot here was taken from a schema that the starter is scored on.

# Yes-or-no slots: things that one can have, and ways that a thing can be.
features: [
  gift wrapping|gift wrap, a sauna|a steam room, wheelchair access|step-free access, a balcony|a terrace, a sea view|an ocean view,
  air conditioning|a cooling system, breakfast|a morning meal, a swimming pool|a pool, a gym|a fitness room, a child seat|a baby seat,
  a helmet|head protection, a lock|a padlock, express shipping|fast delivery, a receipt|proof of payment, an invoice|a bill,
  a warranty|a guarantee, extra cheese|more cheese, whipped cream|cream on top, ice|ice cubes, sugar|sweetener, cutlery|forks and knives,
  a reminder|a notification, the newsletter|email updates, a tour guide|a guide, a translator|an interpreter, a projector|a big screen,
  catering|food and drinks, a fireplace|a wood stove, a garden|a yard, an elevator|a lift, a dishwasher, a bathtub|a tub, a crib|a baby cot,
  late checkout|a late departure, room service, a sunroof, heated seats|seat heating, navigation|GPS, a roof rack, snow chains,
  a touchscreen|a touch display, bluetooth, a charger|a power adapter, a case|a cover, installation|setup by a technician, assembly,
  tracking|a tracking link, a signature|signed delivery, automatic renewal|auto-renewal, roaming|use abroad, voicemail, parental controls,
  a greeting card|a card, candles, an engraving|an inscription, a frame, a vase, anesthesia|sedation, an x-ray, a callback|a call back,
  a playground|a play area, a bar|a lounge, valet service|a valet, a high chair, extra legroom|more leg space, priority boarding,
  power outlets|sockets, a locker|storage, towels, a kitchen|cooking facilities, a hot tub|a jacuzzi, a shuttle|a transfer bus,
  captions, a certificate|a diploma, overdraft protection|an overdraft, paper statements|printed statements, a backup|a spare copy,
  onions, nuts|peanuts, sauce|dressing, a discount|a reduced rate, a deposit|a down payment, ads|commercials, a waiting room, evening hours,
  a kids' menu|meals for children, a private room|a room to ourselves, a dance floor|space to dance, a spa|a wellness area, a minibar, a safe|a strongbox,
  a basement|a cellar, an attic|a loft, solar panels, a doorman|a concierge, an alarm system|a burglar alarm, double glazing|insulated windows,
  a toilet on board|a restroom, reclining seats|seats that lean back, a meal on board|in-flight food, lounge access|entry to the lounge,
  four wheel drive|4x4, cruise control, a second driver|an additional driver, unlimited mileage|no distance limit, a tow bar|a trailer hitch,
  a backstage pass|access behind the stage, a programme|a booklet, an interval|an intermission, an audio guide|a recorded tour, a gift shop|a souvenir store,
  home visits|house calls, a payment plan|paying in instalments, sign language|a signer, free samples|testers, a trial period|a test run,
  two factor authentication|a second login step, cashback|money back on purchases, a chequebook|checks, alerts by text|SMS warnings, a joint holder|a co-owner,
  lyrics|the words of the song, a bonus track, commentary|a narrator, a sequel|a follow-up, a sleep timer, offline mode|use without a connection,
]
qualities: [
  urgent|high priority, organic, waterproof|water resistant, refurbished|second hand, gluten free|free of gluten, spicy|hot, decaf|caffeine free,
  recurring|repeating, anonymous|nameless, wireless|cordless, electric|battery powered, foldable|collapsible, fragile|breakable, halal, kosher,
  handmade|made by hand, signed|autographed, toasted|grilled, quiet|silent, licensed|certified, open late|open at night, heated|warmed,
  transferable, cancellable|free to cancel, prepaid|paid in advance, recorded|taped, remote|online, encrypted|secured, double sided|two sided,
  laminated, scented|perfumed, washable|machine washable, suitable for beginners|beginner friendly, near the beach|by the sea,
  unlocked, tax free|duty free, contactless, shuffled|in random order, muted|silenced, guided|led by a guide, fenced|enclosed,
  romantic|good for a date, family run|owned by a family, newly built|brand new, renovated|done up, eco friendly|green, soundproof|insulated against noise,
  scenic|with nice views, overnight|through the night, flexible|changeable, acoustic|unplugged, explicit|uncensored, dubbed, animated|a cartoon,
  award winning|a prize winner, bilingual|fluent in two languages, shaded|out of the sun, crowded|busy, automatic|self-acting, permanent|for good,
  archived|filed away, pinned|kept on top, visible to the team|shared with colleagues, vaccinated|immunised, neutered|spayed, ripe|ready to eat, sliced|cut up,
]

# Slots that hold how many there are.
counts: [
  children|kids, adults|grown-ups, guests|visitors, nights, weeks, hours, copies|prints, pages, boxes|cartons, bottles, bikes|bicycles,
  dogs, chairs, tables, students|pupils, players, lessons|classes, sessions, licenses|user accounts, slices|pieces, scoops, shots,
  floors|storeys, windows, doors, employees|staff, parcels|packages, installments|payments, servings|portions, seniors|pensioners,
  infants|babies, roses, shirts, screens|devices, tents, keys, stops, attendees|participants, items|units, months,
]

# Closed slots: a noun, a phrase, and each value with other words for it.
choices:
  - [size, "in {v}", [small|little|the smallest size, medium|mid-sized|the middle size, large|big|the biggest size]]
  - [color|colour, "in {v}", [red|crimson, blue|navy, green|olive, black, white, yellow, grey|gray, purple|violet]]
  - [shipping method|delivery speed, "with {v} shipping", [standard|regular|normal, express|fast|quick, overnight|next day]]
  - [order type|way of getting it, "for {v}", [delivery|bringing to my door, pickup|collection|takeaway, dine in|eating here]]
  - [contact method|way to be reached, "by {v}", [email|e-mail, phone|a call|telephone, text message|sms|text, post|letter|mail]]
  - [priority|urgency, "at {v} priority", [low|minor|the lowest, normal|average|ordinary, high|top|the highest]]
  - [plan|subscription tier, "on the {v} plan", [basic|entry|simplest, plus, premium|top|best, family|household]]
  - [billing period|payment frequency, "billed {v}", [weekly|every week, monthly|each month|once a month, yearly|annually|once a year]]
  - [milk|kind of milk, "with {v} milk", [whole|full fat, skim|nonfat|fat free, oat, soy|soya, almond]]
  - [crust|base, "with a {v} crust", [thin|crispy, thick|deep pan, stuffed|filled]]
  - [spice level|heat, "made {v}", [mild|not spicy, medium|a bit spicy, hot|very spicy|fiery]]
  - [temperature, "served {v}", [hot|warm|steaming, iced|cold|chilled]]
  - [flavor|taste, "in {v}", [vanilla, chocolate|cocoa, strawberry, lemon|citrus, mint|peppermint, caramel|toffee]]
  - [material|fabric, "made of {v}", [wood|oak|timber, metal|steel, plastic, glass, leather, cotton, wool]]
  - [skill level|experience, "for {v} level", [beginner|novice|starter, intermediate|middle, advanced|expert|pro]]
  - [language, "in {v}", [French, German, Japanese, Arabic, Portuguese, Dutch, Polish, Korean]]
  - [time of day|part of the day, "in the {v}", [morning|early hours, afternoon, evening|late hours]]
  - [weekday|day of the week, "on {v}", [Monday|Mon, Tuesday|Tues, Wednesday|Wed, Thursday|Thurs, Friday|Fri, Saturday, Sunday]]
  - [month, "in {v}", [January|Jan, February|Feb, April, June, August|Aug, October|Oct, December|Dec]]
  - [season, "for {v}", [spring|springtime, summer|summertime, autumn|fall, winter|the cold months]]
  - [seat position|seat, "by the {v}", [window, aisle|corridor, front|first row, back|rear]]
  - [bed type|bed, "with a {v} bed", [single|twin, double|full size, queen, king|king size]]
  - [floor|level, "on the {v} floor", [ground|lowest|bottom, middle, top|highest|uppermost]]
  - [transmission|gearbox, "with {v} gears", [manual|stick shift, automatic|auto]]
  - [fuel|engine, "running on {v}", [petrol|gas|gasoline, diesel, electricity|batteries]]
  - [pet|animal, "for my {v}", [dog|puppy, cat|kitten, bird|parrot, rabbit|bunny, horse|pony]]
  - [operating system|platform, "for {v}", [Windows|a PC, macOS|a Mac, Linux|Ubuntu, Android, iOS|an iPhone]]
  - [device|gadget, "for my {v}", [phone|mobile|smartphone, laptop|notebook, tablet|iPad, printer, router|modem]]
  - [department|team, "with {v}", [sales, billing|accounts, technical support|IT|the help desk, human resources|HR, legal|the lawyers]]
  - [reason for the return|problem, "because it is {v}", [damaged|broken|cracked, late|delayed|overdue, wrong size|too small|too big, unwanted|no longer needed]]
  - [resolution|remedy, "as a {v}", [refund|repayment, replacement|swap|new one, repair|fix, voucher|store credit]]
  - [leave type|kind of absence, "as {v} leave", [vacation|holiday|annual, sick|medical, parental|maternity|paternity, unpaid]]
  - [occasion|celebration, "for a {v}", [birthday, wedding|marriage, funeral|memorial, graduation, conference|business meeting]]
  - [treatment|service, "for a {v}", [massage|back rub, manicure|nail treatment, facial, shave|beard trim]]
  - [sport|activity, "for {v}", [tennis, swimming|a swim, yoga, running|jogging, climbing|bouldering, cycling|biking]]
  - [subject|course, "in {v}", [mathematics|math|algebra, physics, history, chemistry, art|drawing, programming|coding]]
  - [format|file type, "as {v}", [pdf, spreadsheet|an Excel file, image|a picture, paper|a printout|a hard copy]]
  - [currency, "in {v}", [USD|dollars, EUR|euros, GBP|pounds|sterling, JPY|yen, INR|rupees]]
  - [condition|state, "in {v} condition", [new|brand new|unopened, used|second hand|pre-owned, faulty|broken]]
  - [meal, "for {v}", [breakfast, lunch|midday, dinner|supper]]
  - [diet|dietary need, "that is {v}", [vegan|plant based, low salt|low in sodium, dairy free|lactose free, sugar free|without sugar]]
  - [room of the house|room, "for the {v}", [kitchen, bathroom|washroom, bedroom, living room|lounge, basement|cellar]]
  - [satisfaction|opinion, "and I am {v}", [satisfied|happy|pleased, neutral|indifferent, dissatisfied|unhappy|annoyed]]
  - [action|request, "and want to {v} it", [cancel|stop|end, renew|extend, upgrade|improve, pause|suspend|freeze]]
  - [employment|kind of job, "that is {v}", [full time, part time, freelance|self-employed, temporary|short term]]
  - [side of the building|wing, "in the {v} wing", [left|left-hand, right|right-hand, main|principal, new|modern]]
  - [quality|grade, "of {v} quality", [budget|low cost|economical, standard|ordinary, deluxe|luxury|high-end]]
  - [age group, "for a {v}", [child|kid, teenager|teen, adult|grown-up, senior|pensioner|retiree]]

# Slots that are copied from the text: a noun, a phrase, and a kind of value or some values. Neighbours are easy to confuse.
texts:
  - [name|full name|customer name, "under the name {v}", person]
  - [recipient|person who gets it, "addressed to {v}", person]
  - [sender|person who sends it, "sent by {v}", person]
  - [manager|supervisor, "approved by {v}", person]
  - [teacher|instructor, "taught by {v}", person]
  - [patient|patient's name, "for {v}", person]
  - [first name|given name, "for {v}", first]
  - [last name|surname|family name, "under {v}", last]
  - [pet's name|name of the animal, "for a pet called {v}", first]
  - [username|login, "for the user {v}", login]
  - [email|email address, "and write to {v}", email]
  - [phone number|mobile number|contact number, "and call me on {v}", phone]
  - [name|your name, "and I am {v}", person]
  - [order number|order id, "for order {v}", code]
  - [tracking number|parcel number, "tracked as {v}", code]
  - [coupon|promo code|discount code, "with the code {v}", code]
  - [membership number|member id, "as member {v}", digits]
  - [invoice number|bill number, "on invoice {v}", digits]
  - [serial number, "with serial {v}", code]
  - [ticket number|case number|reference, "on case {v}", code]
  - [room number, "in room {v}", number]
  - [age, "aged {v}", number]
  - [quantity|amount, "times {v}", number]
  - [weight, "weighing {v}", ["%# kg", "% pounds", "%#0 grams", "%.# kilos"]]
  - [height|length, "measuring {v}", ["%# cm", "% feet", "%.# m", "%# inches"]]
  - [duration|length of time, "lasting {v}", ["% hours", "%0 minutes", "half an hour", "two weeks", "a month", "% days"]]
  - [budget|maximum price, "for at most {v}", money]
  - [minimum price|lowest price, "for at least {v}", money]
  - [tip|gratuity, "with a tip of {v}", money]
  - [salary|income, "earning {v}", money]
  - [loan amount|sum to borrow, "borrowing {v}", money]
  - [start date|first day, "starting {v}", date]
  - [end date|last day, "until {v}", date]
  - [date|day, "for {v}", date]
  - [time, "at {v}", time]
  - [start time|beginning, "from {v}", time]
  - [end time|finishing time, "ending at {v}", time]
  - [deadline|due date, "due {v}", date]
  - [delivery date|day of delivery, "delivered {v}", date]
  - [purchase date|day it was bought, "bought {v}", calendar]
  - [date of birth|birthday, "born {v}", calendar]
  - [address|delivery address|street address, "delivered to {v}", address]
  - [billing address, "billed to {v}", address]
  - [postcode|zip code|postal code, "in {v}", ["#####", "??% %??", "#### ??"]]
  - [city|town, "in {v}", place]
  - [old city|place you move from, "moving from {v}", place]
  - [new city|place you move to, "going to {v}", place]
  - [branch|store|office, "at the {v} branch", place]
  - [company|employer, "working at {v}", company]
  - [brand|manufacturer, "made by {v}", company]
  - [book title|book, "called {v}", title]
  - [author|writer, "written by {v}", person]
  - [project|project name, "for the project {v}", title]
  - [website|link, "at {v}", ["www.{word}.com", "{word}.org", "{word}{word}.net"]]
  - [product|item, "for the {v}", [desk lamp, running shoes, coffee grinder, blue sofa, headphones, winter jacket, blender, yoga mat, washing machine, backpack, office chair, phone case, kettle, "{word}"]]
  - [problem|issue|fault, "about {v}", [a cracked screen, no signal, a leaking pipe, a flat tire, slow downloads, a missing part, a double charge, a strange noise, a dead battery, a blocked drain]]
  - [symptom|complaint, "because of {v}", [a headache, back pain, fever, a sore throat, dizziness, a rash, toothache, a dry cough, nausea, a swollen ankle]]
  - [medicine|medication, "for {v}", [ibuprofen, insulin, amoxicillin, aspirin, vitamin D, metformin, cough syrup, eye drops]]
  - [allergy|allergen, "and I am allergic to {v}", [peanuts, shellfish, pollen, penicillin, eggs, latex, sesame, dust]]
  - [job title|occupation|role, "as a {v}", [nurse, software engineer, plumber, sales manager, teacher, data analyst, chef, truck driver, lawyer]]
  - [topic|subject, "about {v}", [gardening, tax returns, the new budget, machine learning, first aid, ancient Rome, marketing, "{word}"]]
  - [owner|landlord, "owned by {v}|that belongs to {v}|rented from {v}", person]
  - [tenant|occupant, "let to {v}|where {v} lives", person]
  - [translator, "translated by {v}|in the translation of {v}", person]
  - [illustrator, "illustrated by {v}|with pictures by {v}", person]
  - [narrator|reader, "narrated by {v}|read by {v}", person]
  - [editor, "edited by {v}", person]
  - [host|presenter, "hosted by {v}|that {v} presents", person]
  - [guest|interviewee, "featuring {v}|with {v} as the guest", person]
  - [composer, "composed by {v}|with music by {v}", person]
  - [conductor, "conducted by {v}", person]
  - [designer|architect, "designed by {v}", person]
  - [reporter|person who raised it, "reported by {v}|that {v} raised", person]
  - [assignee|person in charge, "assigned to {v}|for {v} to handle", person]
  - [reviewer, "reviewed by {v}|for {v} to check", person]
  - [emergency contact|next of kin, "and in an emergency call {v}", person]
  - [referrer|who recommended us, "recommended by {v}|on the advice of {v}", person]
  - [birthplace|place of birth, "born in {v}", place]
  - [residence|home town, "living in {v}|and I live in {v}", place]
  - [workplace|place of work, "working in {v}", place]
  - [country of manufacture|where it is made, "made in {v}|produced in {v}", place]
  - [warehouse|place it ships from, "shipped from {v}|out of {v}", place]
  - [port of delivery|place it ships to, "shipped to {v}|bound for {v}", place]
  - [stopover|place on the way, "via {v}|passing through {v}", place]
  - [issue date|day it was issued, "issued {v}", calendar]
  - [expiry date|day it runs out, "expiring {v}|valid until {v}", calendar]
  - [old date|current day of the booking, "moved from {v}|currently on {v}", date]
  - [new date|day to move it to, "moved to {v}|postponed until {v}", date]
  - [opening time, "opening at {v}|that opens at {v}", time]
  - [closing time, "closing at {v}|open until {v}", time]
  - [reminder time|when to remind, "and remind me at {v}", time]
  - [old password|current password, "replacing {v}", login]
  - [new password, "changed to {v}|set to {v}", login]
  - [file name|name of the document, "saved as {v}|named {v}", title]
  - [folder|directory, "in the folder {v}|filed under {v}", title]
  - [team name|name of the group, "for the team {v}|playing as {v}", title]
  - [inscription|text to print, "that says {v}|engraved with {v}", title]
  - [deposit|advance, "with {v} up front|putting down {v}", money]
  - [monthly rent|rent, "renting at {v}|for {v} a month", money]
  - [bid|offer, "bidding {v}|offering {v}", money]
  - [reserve price|least acceptable, "for no less than {v}", money]

# Patterns of values: # is a digit, % one above 0, ? a letter. The corpora add values to some kinds, and give the others.
kinds:
  person: ["{first} {last}", "{first} {last}", "{first}"]
  login: ["{first}##", "{word}_{word}", "{last}%"]
  email: ["{first}@{word}.com", "{first}.{last}@gmail.com", "{last}##@example.org", "?{last}@{word}.co.uk", "{first}@example.com"]
  phone: ["###-###-####", "0#### ######", "+%# ### ### ####", "##########", "555-####", "### ### ####"]
  code: ["??-#####", "?######", "??##??", "######", "???-###", "####-####", "?-####"]
  digits: ["#####", "########", "####", "### ###"]
  number: ["%", "%#", "%#", "%##"]
  money: ["$%#", "%#0 dollars", "£%##", "%# euros", "%,#00", "$%#.##", "%00", "two hundred dollars", "%0k"]
  calendar: ["% May 19##", "1#/0%/20##", "202#-0%-1#", "June 2#", "the 1#th of October", "last week", "yesterday", "Jan %, 199#"]
  date: ["{calendar}", tomorrow, today, Friday, next Monday, this weekend, Saturday, next week, Wednesday]
  time: ["1#:%5", "0%:30", "%pm", "% am", noon, "%:15 pm", "half past six", "1#:00"]
  address: ["%# {last} Street", "%## {word} Road", "% {last} Avenue, {place}", "%# {word} Lane"]
  company: ["{last} Ltd", "{word} Inc", "{last} and Sons", "{last}", "{word} {word}"]

# The slots of corpora that mark entities: each one's noun and description. Those left out are rare or untidy.
corpora:
  restaurants8k:
    date: [date|day, Date of the booking]
    time: [time, Time of the booking]
    people: [party size|number of people, How many people the table is for]
    first_name: [first name, First name of the guest]
    last_name: [last name|surname, Last name of the guest]
  airline:
    name: [name|passenger name, Name of the passenger]
    departure_city: [departure city|origin, City that the flight leaves from]
    arrival_city: [arrival city|destination, City that the flight goes to]
    email_address: [email|email address, Where to send the boarding pass]
    number_of_passengers: [number of passengers, How many people are flying]
    booking_confirmation_number: [confirmation number|booking reference, Code that identifies the booking]
    phone_number: [phone number, The passenger's telephone number]
    start_date: [travel date|departure date, Day on which the trip starts]
    seat_type: [seat type|kind of seat, "Where the seat is, such as by the window"]
  fastfood:
    drink_item: [drink|beverage, What the customer wants to drink]
    size: [size, Size of the food or drink]
    food_item: [food|dish, What the customer wants to eat]
    ingredient: [topping|ingredient, An ingredient to put on the food]
    quantity: [quantity, How many the customer orders]
    address: [address|delivery address, Where to deliver the order]
    phonenumber: [phone number|contact number, Telephone number of the customer]
    payment_type: [payment type|way of paying, How the customer will pay]
    name: [name, Name of the customer]
  media:
    service_type: [service|type of service, "The service wanted, such as cable"]
    current_city: [city, City where the customer lives]
    current_zipcode: [zip code|postal code, Zip code of the customer's home]
    datacategoryvalues: [data plan|amount of data, How much data the plan includes]
    username: [username|account name, Name on the account]
    account_id: [account id|account number, Number of the customer's account]
  software:
    company_name: [company|company name, Company that the caller works for]
    password: [password|pin, Secret code of the account]
    quantity: [quantity, Number of items to order]
    item_code: [item code|model number, Code of the product]
    item_name: [item|product, Product to order]
    name: [name, Name of the caller]
    cost: [cost|amount, How much money was spent]
    software_name: [software|application, The program that has a problem]
    account_number: [account number, Digits of the caller's account]
    expense_type: [expense type|kind of expense, What the money was spent on]
  snips:
    album: [album, Name of the album]
    artist: [artist|musician, Singer or band]
    best_rating: [rating scale|highest rating, The most points that could be given]
    city: [city|town, Name of the city]
    condition_description: [weather condition, "Kind of weather asked about, such as rain"]
    condition_temperature: [temperature, How warm or cold it might be]
    country: [country, Name of the country]
    cuisine: [cuisine, Style of cooking]
    entity_name: [title to add, Name of the song or album to add]
    facility: [facility|amenity, Something that the place must have]
    genre: [genre, Style of music]
    geographic_poi: [landmark|park, A park or other natural place]
    location_name: [cinema|theater, Name of the cinema]
    movie_name: [movie|film, Title of the movie]
    movie_type: [type of movie, Kind of films to look for]
    music_item: [kind of item, "Whether it is a song, an album or the like"]
    object_name: [title|name of the work, Title of the book or other work]
    object_type: [type of work, What kind of thing is meant]
    party_size_description: [guests|companions, Who is coming]
    party_size_number: [party size|number of people, How many people are coming]
    playlist: [playlist, Name of the playlist]
    poi: [nearby place, Place that the restaurant should be near]
    rating_unit: [rating unit, Stars or points]
    rating_value: [rating|score, The rating that the user gives]
    restaurant_name: [restaurant, Name of the restaurant]
    restaurant_type: [type of place|kind of venue, Kind of place to eat at]
    served_dish: [dish|food, Food that the place should serve]
    service: [streaming service|app, Service to play the music on]
    sort: [sort order|ranking, "Which ones to prefer, such as the newest"]
    spatial_relation: [distance|proximity, How near it should be]
    state: [state, State of the USA]
    timeRange: [time|date and time, When it is for]
    track: [track|song, Name of the song]
    year: [year|decade, When the music came out]
