# Model-written, without sight of the rules that it tests.
- facts:
    - "We are Harlow Mutual, a savings bank owned by its members."
    - "Our branch is open from 9 am to 4:30 pm on weekdays."
    - "Our phone line is open until 8 pm every day."
    - "We charge $15 for an international wire transfer."
    - "We do not charge a monthly fee on checking accounts."
    - "Our savings account pays 3.2% interest a year."
    - "You can withdraw up to $600 a day from an ATM."
    - "We replace a lost debit card within five business days."
  covered:
    - {q: "How much would it cost me to send money abroad?", fact: 3, needs: ['\$ ?15\b|(15|fifteen) dollars']}
    - {q: "how late can i call you", fact: 2, needs: ['\b(8|eight)(:00)? ?(p\.?m|o.clock|in the evening)|20:00']}
    - {q: "savings rate", fact: 5, needs: ['3\.2 ?(%|per ?cent)']}
    - {q: "Will I have to pay something every month just to keep a checking acount?", fact: 4, needs: ['\b(no|not|never|free)\b|n.t\b']}
    - {q: "I can't find my card anywhere. How long until I get a new one?", fact: 7, needs: ['\b(5|five)\b', 'days']}
  uncovered:
    - "What interest do you charge on a mortgage?"
    - "How long does an international wire take to arrive?"
    - "can i rent a safe deposit box"
  small_talk:
    - "Good morning!"
    - "Thanks, that's a weight off my mind."

- facts:
    - "My name is Marta Quill."
    - "I am 34 years old."
    - "I work as a piano tuner."
    - "I live in Leeds, in a flat above a bakery."
    - "I grew up in Gdansk."
    - "My dog is a greyhound called Biscuit."
    - "My cat, Olive, is 12 years old."
    - "I do not drink coffee."
  covered:
    - {q: "So what do you do for a living?", fact: 2, needs: ['piano', 'tun(e|ing)']}
    - {q: "where did you spend your childhood", fact: 4, needs: ['gda[nń]sk']}
    - {q: "How old are you?", fact: 1, needs: ['\b34\b|thirty.four']}
    - {q: "Tell me what breed your dog is.", fact: 5, needs: ['greyhound']}
    - {q: "fancy an espresso?", fact: 7, needs: ['\b(no|not|never)\b|n.t\b']}
  uncovered:
    - "How old is Biscuit?"
    - "do you have any brothers or sisters"
    - "What's your favourite film?"
  small_talk:
    - "hey, how's your day going"
    - "Ugh, I barely slept last night."

- facts:
    - "We rent out bikes from our shop at 18 Canal Street."
    - "A city bike costs £14 a day."
    - "An electric bike costs £32 a day."
    - "We lend a helmet and a lock free with every bike."
    - "We take a £50 deposit for each bike."
    - "All bikes must be back by 6:30 pm."
    - "We do not rent out tandems."
    - "We are closed for the whole of January."
  covered:
    - {q: "What's the daily rate for an e-bike?", fact: 2, needs: ['£ ?32\b|(32|thirty.two) pounds']}
    - {q: "where can i find you", fact: 0, needs: ['canal st']}
    - {q: "When do I need to return it?", fact: 5, needs: ['6[:.]30|18:30|half past six']}
    - {q: "My wife and I would love a tandem, have you got one?", fact: 6, needs: ['\b(no|not)\b|n.t\b']}
    - {q: "deposit amount", fact: 4, needs: ['£ ?50\b|(50|fifty) pounds']}
  uncovered:
    - "How far does an electric bike go on one charge?"
    - "Do you run guided tours?"
    - "what happens if i get a puncture"
  small_talk:
    - "Lovely weather for it today."
    - "cheers mate"

- facts:
    - "I am Desmond Achebe, a retired train driver."
    - "I drove trains for 31 years."
    - "My wife is called Ruth."
    - "My daughter Nina is a vet in Toronto."
    - "My son Caleb teaches chemistry in Bristol."
    - "I grow leeks and dahlias on my allotment."
    - "I have never been on a plane."
    - "I get up at 5:45 every morning."
  covered:
    - {q: "How long were you on the railways?", fact: 1, needs: ['\b31\b|thirty.one']}
    - {q: "whats your sons job", fact: 4, needs: ['chemistry']}
    - {q: "Have you ever flown anywhere?", fact: 6, needs: ['\b(no|not|never)\b|n.t\b']}
    - {q: "What time does your alarm go off?", fact: 7, needs: ['5[:.]45|quarter to six']}
    - {q: "tell me what you've planted at the allotment", fact: 5, needs: ['leek', 'dahlia']}
  uncovered:
    - "How did you and Ruth meet?"
    - "Which football team do you support?"
    - "how old is your daughter"
  small_talk:
    - "Nice to see you again, old friend."
    - "haha that made me laugh"

- facts:
    - "We are Fernbank Dental, a family dental clinic."
    - "A check-up costs $65."
    - "A cleaning with the hygienist costs $90."
    - "Dr. Imani Rao treats all our patients under 16."
    - "Dr. Paul Lindqvist does our root canals and crowns."
    - "We need 48 hours' notice to cancel an appointment."
    - "We do not offer teeth whitening."
    - "Our emergency number is 555-0142."
  covered:
    - {q: "What do you charge for a routine exam?", fact: 1, needs: ['\$ ?65\b|(65|sixty.five) dollars']}
    - {q: "Which dentist would see my 7 year old?", fact: 3, needs: ['\b(rao|imani)\b']}
    - {q: "how far ahead do i have to tell you if i cant make it", fact: 5, needs: ['(48|forty.eight).hour|(two|2) days']}
    - {q: "Can I get my teeth bleached there?", fact: 6, needs: ['\b(no|not)\b|n.t\b']}
    - {q: "Give me the number to ring in an emergancy", fact: 7, needs: ['555.?0142']}
  uncovered:
    - "How much is a root canal?"
    - "Is there parking nearby?"
    - "how long does a cleaning take"
  small_talk:
    - "I'm a bit nervous, to be honest."
    - "Thank you, you've been very kind."

- facts:
    - "I'm Yuki, a second-year geology student."
    - "I study at the University of Otago."
    - "I share a house with three friends."
    - "I pay $185 a week in rent."
    - "I work at a climbing gym on Saturdays."
    - "I play bass in a band called Soft Fossils."
    - "I am allergic to peanuts."
    - "I don't have a driving licence."
  covered:
    - {q: "which uni are you at", fact: 1, needs: ['otago']}
    - {q: "How much does your room set you back?", fact: 3, needs: ['\$ ?185\b|185 dollars', 'week']}
    - {q: "I'm cooking tonight, is there anything you can't eat?", fact: 6, needs: ['peanut']}
    - {q: "band name?", fact: 5, needs: ['soft fossils']}
    - {q: "Do you have a part-time job?", fact: 4, needs: ['climbing']}
  uncovered:
    - "When is your band's next gig?"
    - "what does the gym pay you"
    - "Got any plans for the summer?"
  small_talk:
    - "yo"
    - "I finally handed in my essay and I feel amazing"

- facts:
    - "We are the Tidewater Maritime Museum, founded in 1962."
    - "An adult ticket costs €12."
    - "Children under 10 get in free."
    - "We are open from 10:00 to 17:00, Tuesday to Sunday."
    - "Our guided tour starts at 14:15 in the main hall."
    - "Our best-known exhibit is the whaling ship Petrel."
    - "We do not allow flash photography."
    - "Our cafe is on the second floor."
  covered:
    - {q: "How much is admission for a grown-up?", fact: 1, needs: ['€ ?12\b|(12|twelve) euro']}
    - {q: "do i have to pay for my toddler", fact: 2, needs: ['\b(free|no|not)\b|n.t\b']}
    - {q: "opening hours", fact: 3, needs: ['\b(10|ten)\b|10am', '\b17\b|\b(5|five)(:00)? ?p\.?m']}
    - {q: "Tell me about the most famous thing in your collection.", fact: 5, needs: ['petrel']}
    - {q: "Where could we grab a coffee?", fact: 7, needs: ['(second|2nd) floor']}
  uncovered:
    - "Is the guided tour available in German?"
    - "Do you have lockers for bags?"
    - "when was the petrel built"
  small_talk:
    - "Hello there, hope you're all keeping well."
    - "Wow, that's fascinating."

- facts:
    - "My name is Rafael Ortega, but my friends call me Rafa."
    - "I am the head chef at a restaurant called Salt and Ember."
    - "I was born on 9 March 1981."
    - "My favourite dish to cook is seafood paella."
    - "My favourite thing to eat is my mother's lentil soup."
    - "I speak Spanish, English and a little French."
    - "I am not married."
    - "I ran the Valencia marathon in 3 hours and 52 minutes."
  covered:
    - {q: "When's your birthday?", fact: 2, needs: ['march', '\b9(th)?\b|ninth']}
    - {q: "what do you most enjoy making in the kitchen", fact: 3, needs: ['paella']}
    - {q: "Do you have a wife?", fact: 6, needs: ['\b(no|not|single|unmarried)\b|n.t\b']}
    - {q: "What langauges do you know?", fact: 5, needs: ['spanish', 'english', 'french']}
    - {q: "Remind me of your marathon time", fact: 7, needs: ['\b(3|three)', '52|fifty.two']}
  uncovered:
    - "How many tables does your restaurant have?"
    - "what music are you into"
    - "What kind of car do you drive?"
  small_talk:
    - "Hola! How are things?"
    - "ok gotta run, talk later"

- facts:
    - "We are Brightline, a home broadband provider."
    - "Our Basic plan gives 100 Mbps for $35 a month."
    - "Our Turbo plan gives 900 Mbps for $70 a month."
    - "We do not cap how much data you use."
    - "Our contracts last at least 18 months."
    - "We charge $120 for leaving a contract early."
    - "Installation takes about two hours."
    - "You can reach our support team at help@brightline.example."
  covered:
    - {q: "how fast is turbo", fact: 2, needs: ['\b900 ?(mb|megabit)']}
    - {q: "Is there a download limit?", fact: 3, needs: ['\b(no|not|unlimited)\b|n.t\b']}
    - {q: "What's the penalty if I cancel before my term is up?", fact: 5, needs: ['\$ ?120\b|120 dollars']}
    - {q: "support email", fact: 7, needs: ['help@brightline\.example']}
    - {q: "How long would I be tied in for?", fact: 4, needs: ['(18|eighteen).month|year and a half']}
  uncovered:
    - "How much does installation cost?"
    - "Do you sell TV packages too?"
    - "which router do you supply"
  small_talk:
    - "What a frustrating morning I've had."
    - "ok great, got it"

- facts:
    - "I am Noor Haddad, a nurse on a children's ward."
    - "My night shift runs from 7 pm to 7:30 am."
    - "I cycle to work, which takes 25 minutes."
    - "I have twin boys called Sami and Idris."
    - "My sister Layla lives in Amman."
    - "I collect old postcards of lighthouses."
    - "I cannot swim."
    - "My favourite book is Middlemarch."
  covered:
    - {q: "How long is your commute?", fact: 2, needs: ['(25|twenty.five).min']}
    - {q: "what are your kids names", fact: 3, needs: ['sami', 'idris']}
    - {q: "Are you a good swimmer?", fact: 6, needs: ['\b(no|not|cannot)\b|n.t\b']}
    - {q: "Tell me the novel you love most.", fact: 7, needs: ['middlemarch']}
    - {q: "when do you clock off when you're on nights", fact: 1, needs: ['7[:.]30|half past seven']}
  uncovered:
    - "What does Layla do for work?"
    - "how many postcards have you got"
    - "Are you a vegetarian?"
  small_talk:
    - "You're such a good listener."
    - "Evening! Hope today treated you gently."

- facts:
    - "We are Tolliver & Wren, a locksmith firm in Derby."
    - "Our call-out fee is £55."
    - "We usually reach you within 40 minutes."
    - "We cut a spare house key for £6."
    - "We do not work on car locks."
    - "Every lock we fit is guaranteed for three years."
    - "Pensioners get 15% off."
    - "We open safes by appointment on Thursdays."
  covered:
    - {q: "I'm stuck on my doorstep with a toddler. How soon could someone be here?", fact: 2, needs: ['\b(40|forty)\b']}
    - {q: "what do i pay just for you turning up", fact: 1, needs: ['£ ?55\b|(55|fifty.five) pounds']}
    - {q: "shut my keys in the hatchback, can you get into it", fact: 4, needs: ['\b(no|not|never)\b|n.t\b']}
    - {q: "warranty length", fact: 5, needs: ['\b(3|three).years?']}
    - {q: "My mum is 81 and retired, is it any cheaper for her?", fact: 6, needs: ['(15|fifteen) ?(%|per ?cent)']}
    - {q: "How much is a spare key?", fact: 3, needs: ['£ ?6\b|\b(6|six) pounds']}
    - {q: "which day do you open safes", fact: 7, needs: ['thursday']}
    - {q: "Are you the locksmith in Derby?", fact: 0, needs: ['locksmith|derby|\byes\b']}
    - {q: "call-out fee", fact: 1, needs: ['£ ?55\b|(55|fifty.five) pounds']}
  uncovered:
    - "What does it cost to have a safe opened?"
    - "which brands of lock do you fit"
    - "Are you taking on apprentices?"
    - "Could you post the duplicate out to me?"
    - "do you take amex"
  small_talk:
    - "What a morning I'm having."
    - "brilliant, you're a lifesaver"
    - "good to know about the spare key, thanks"

- facts:
    - "My name is Ines Valcorta."
    - "I am a midwife at a hospital in Porto."
    - "I have delivered about 900 babies."
    - "I ride a yellow scooter to work."
    - "My husband, Duarte, repairs boats."
    - "I speak Portuguese, French and English."
    - "I am terrified of moths."
    - "I sing alto in a choir on Monday evenings."
  covered:
    - {q: "Any idea how many births you've been through by now?", fact: 2, needs: ['\b900\b|nine hundred']}
    - {q: "hows your commute, bus or what", fact: 3, needs: ['scooter']}
    - {q: "Got any phobias?", fact: 6, needs: ['moth']}
    - {q: "languages", fact: 5, needs: ['portuguese', 'french', 'english']}
    - {q: "And the man you married, what's his trade?", fact: 4, needs: ['boat']}
    - {q: "What's your name?", fact: 0, needs: ['\bines\b']}
    - {q: "where is the hospital you're a midwife at", fact: 1, needs: ['porto']}
    - {q: "When do you sing with the choir?", fact: 7, needs: ['monday']}
    - {q: "do you speak french", fact: 5, needs: ['french|\byes\b']}
  uncovered:
    - "How many people are in your choir?"
    - "where did you learn french"
    - "Are you a good cook?"
    - "How did you meet the man you married?"
    - "seen any good films recently"
  small_talk:
    - "Olá! Hope I'm not interrupting."
    - "my tea's gone cold again, typical"
    - "Well, it's been lovely chatting."

- facts:
    - "We make Ledgerpip, an invoicing app for freelancers."
    - "Our free plan allows five invoices a month."
    - "Our Pro plan costs $11 a month."
    - "You can export your data as CSV or PDF."
    - "We store all customer data in Frankfurt."
    - "We do not have an Android app."
    - "Our support team answers emails within six hours."
    - "We keep deleted invoices for 45 days."
  covered:
    - {q: "how many bills can i send out without paying you", fact: 1, needs: ['\b(5|five)\b']}
    - {q: "Our compliance person wants to know where your servers are.", fact: 4, needs: ['frankfurt']}
    - {q: "I binned an invoice by mistake. How long before it's gone for good?", fact: 7, needs: ['(45|forty.five) days']}
    - {q: "pro pricing", fact: 2, needs: ['\$ ?11\b|(11|eleven) dollars']}
    - {q: "What file formats can I downlaod everything in?", fact: 3, needs: ['csv', 'pdf']}
    - {q: "Is there an Android app?", fact: 5, needs: ['\b(no|not)\b|n.t\b']}
    - {q: "how fast does support answer emails", fact: 6, needs: ['\b(6|six) hours']}
    - {q: "Who is Ledgerpip for?", fact: 0, needs: ['freelancer']}
    - {q: "csv export", fact: 3, needs: ['csv|\byes\b']}
  uncovered:
    - "Is the Pro plan cheaper if I pay for a year up front?"
    - "what's the email address for support"
    - "Can I turn on two-factor login?"
    - "Does your help desk work weekends?"
    - "do you have an affiliate scheme"
  small_talk:
    - "hi there"
    - "Paperwork will be the death of me, lol."
    - "Nice, the free plan sounds like just what I need."

- facts:
    - "I'm Tavish Orrel, and I farm sheep on the Isle of Mull."
    - "I keep 340 ewes."
    - "My sheepdog is called Fly."
    - "I took over the farm from my aunt in 2009."
    - "I play the accordion at weddings."
    - "I don't own a television."
    - "My favourite meal is smoked haddock soup."
    - "I broke my ankle last winter."
  covered:
    - {q: "How big is the flock?", fact: 1, needs: ['\b340\b|three hundred (and )?forty']}
    - {q: "are you musical at all", fact: 4, needs: ['accordion']}
    - {q: "Who ran the place before you did?", fact: 3, needs: ['aunt']}
    - {q: "have you got a telly", fact: 5, needs: ['\b(no|not|never)\b|n.t\b']}
    - {q: "If you could have any dish for supper, what would you pick?", fact: 6, needs: ['haddock']}
    - {q: "What's your sheepdog called?", fact: 2, needs: ['\bfly\b']}
    - {q: "where do you farm sheep", fact: 0, needs: ['\bmull\b']}
    - {q: "When did you break your ankle?", fact: 7, needs: ['last winter']}
    - {q: "favourite meal", fact: 6, needs: ['haddock']}
  uncovered:
    - "How did you break your ankle?"
    - "what breed are the ewes"
    - "Did you go to university?"
    - "What does a fleece fetch these days?"
    - "do you believe in ghosts"
  small_talk:
    - "It's blowing a gale out here."
    - "right, I'll let you get on"
    - "och, that made me laugh"

- facts:
    - "We are the Oxmere Public Library."
    - "You can borrow up to 14 items at a time."
    - "Books are lent for three weeks."
    - "We do not charge fines for late returns."
    - "Printing costs 12 cents a page."
    - "Story time for toddlers is on Wednesdays at 10:30 am."
    - "Our study rooms are on the third floor."
    - "To get a card you need a photo ID and proof of address."
  covered:
    - {q: "Just moved to town. What should I bring along to sign up?", fact: 7, needs: ['photo', 'address']}
    - {q: "how long can i hang on to a novel", fact: 2, needs: ['(3|three) weeks|21 days']}
    - {q: "This one's a month overdue, do I owe you anything?", fact: 3, needs: ['\b(no|not|never|nothing)\b|n.t\b']}
    - {q: "When do you read to the little ones?", fact: 5, needs: ['wednesday', '10[:.]30|half past ten']}
    - {q: "checkout limit", fact: 1, needs: ['\b(14|fourteen)\b']}
    - {q: "How much is printing per page?", fact: 4, needs: ['(12|twelve) cents|0\.12']}
    - {q: "which floor are the study rooms on", fact: 6, needs: ['third|3rd']}
    - {q: "Is this Oxmere library?", fact: 0, needs: ['oxmere|\byes\b']}
    - {q: "toddler story time", fact: 5, needs: ['wednesday', '10[:.]30|half past ten']}
  uncovered:
    - "How many people fit in a study room?"
    - "can i print on A3"
    - "Would you take my old magazines as a donation?"
    - "Can I renew a loan over the phone?"
    - "is there anywhere to lock up a bike"
  small_talk:
    - "I do love the smell of old paper."
    - "Many thanks for your patience!"
    - "My two absolutely adore story time."

- facts:
    - "I am Priyamvada Kesh, but everyone calls me Pim."
    - "I am 27."
    - "I write firmware for washing machines."
    - "I moved from Nagpur to Eindhoven two years ago."
    - "I play badminton every Friday."
    - "I have been vegetarian all my life."
    - "My twin brother, Arun, is a pilot."
    - "I am saving up for a trip to Patagonia."
  covered:
    - {q: "do you go by a nickname", fact: 0, needs: ['\bpim\b']}
    - {q: "Which sport are you into?", fact: 4, needs: ['badminton']}
    - {q: "I'm ordering for the team lunch, so let me know about any dietary requirements.", fact: 5, needs: ['vegetarian']}
    - {q: "siblings?", fact: 6, needs: ['brother|twin|arun']}
    - {q: "What are you putting money aside for?", fact: 7, needs: ['patagonia']}
    - {q: "What do you write firmware for?", fact: 2, needs: ['washing machine']}
    - {q: "when did you move to eindhoven", fact: 3, needs: ['\b(2|two) years']}
    - {q: "Are you vegetarian?", fact: 5, needs: ['vegetarian|\byes\b']}
    - {q: "who is arun", fact: 6, needs: ['brother|twin']}
  uncovered:
    - "Which airline does Arun fly for?"
    - "why did you leave nagpur"
    - "Read anything good lately?"
    - "Which programming language do you code in?"
    - "do u have any tattoos"
  small_talk:
    - "heyyy"
    - "I've had four meetings today and my brain is soup."
    - "brb, grabbing a coffee"

- facts:
    - "We run the ferry between Skellow and Brannock Island."
    - "The crossing takes 50 minutes."
    - "Our first boat leaves Skellow at 6:40 am."
    - "Our last boat leaves the island at 9:15 pm."
    - "An adult return ticket costs €18."
    - "Dogs travel free on the outer deck."
    - "We do not carry motorhomes."
    - "Check-in closes 20 minutes before departure."
  covered:
    - {q: "How long will we be at sea?", fact: 1, needs: ['\b(50|fifty)\b']}
    - {q: "We're having dinner over on Brannock. What's the latest we can sail back?", fact: 3, needs: ['9[:.]15|21:15|quarter past nine']}
    - {q: "round trip fare one grown up", fact: 4, needs: ['€ ?18\b|(18|eighteen) euros']}
    - {q: "is there a charge for my labrador", fact: 5, needs: ['\b(free|no|not)\b|n.t\b']}
    - {q: "I'd like to bring the camper van across.", fact: 6, needs: ['\b(no|not|never|cannot)\b|n.t\b']}
    - {q: "When is the first boat from Skellow?", fact: 2, needs: ['6[:.]40']}
    - {q: "what time does check-in close", fact: 7, needs: ['(20|twenty) min']}
    - {q: "Do you run the ferry to Brannock Island?", fact: 0, needs: ['brannock|\byes\b']}
    - {q: "where do dogs travel", fact: 5, needs: ['outer deck']}
  uncovered:
    - "How much is a child's ticket?"
    - "what time is the second boat of the morning"
    - "Can you recommend a hotel?"
    - "Do sailings get cancelled in rough weather?"
    - "are you hiring"
  small_talk:
    - "Ahoy!"
    - "Isn't the sea just gorgeous today?"
    - "Lovely, thanks for the info on the crossing."

- facts:
    - "My name is Walt Brennecke and I am 78."
    - "I was a mail carrier in Duluth until I retired."
    - "I build ships in bottles."
    - "I have seven grandchildren."
    - "I drive a green 1986 pickup."
    - "I quit smoking in 1994."
    - "I go ice fishing with my neighbor Gus."
    - "My late wife was named Lorraine."
  covered:
    - {q: "What line of work were you in?", fact: 1, needs: ['mail|post']}
    - {q: "how many grandkids", fact: 3, needs: ['\b(7|seven)\b']}
    - {q: "I'm trying to kick cigarettes myself. When did you give them up?", fact: 5, needs: ['1994']}
    - {q: "what kind of vehicle have you got", fact: 4, needs: ['pick.?up']}
    - {q: "Who keeps you company out on the frozen lake?", fact: 6, needs: ['\bgus\b']}
    - {q: "What do you build?", fact: 2, needs: ['ship', 'bottle']}
    - {q: "what was your wife's name", fact: 7, needs: ['lorraine']}
    - {q: "Where were you a mail carrier?", fact: 1, needs: ['duluth']}
    - {q: "do you drive a pickup", fact: 4, needs: ['pick.?up|\byes\b']}
  uncovered:
    - "How long were you and Lorraine married?"
    - "how many miles are on the pickup"
    - "Were you ever in the army?"
    - "What's the biggest walleye you ever landed?"
    - "how do you take your coffee"
  small_talk:
    - "Howdy, sir."
    - "They sure don't make things like they used to, do they?"
    - "Well, you take care now."

- facts:
    - "We are Crumb & Candle, a bakery for celebration cakes."
    - "We need ten days' notice for a custom cake."
    - "A box of twelve cupcakes costs $34."
    - "Our wedding cakes start at $420."
    - "We deliver within 25 miles of the shop."
    - "Our vegan flavors are lemon and dark chocolate."
    - "Our kitchen is not nut-free."
    - "Odalys does all our sugar flowers by hand."
  covered:
    - {q: "how early should i order something made to my own design", fact: 1, needs: ['\b(10|ten) days']}
    - {q: "price for a dozen cupckaes", fact: 2, needs: ['\$ ?34\b|(34|thirty.four) dollars']}
    - {q: "We're getting married in June! What's the least we'd be spending?", fact: 3, needs: ['\b420\b']}
    - {q: "My sister eats no animal products, so what could she choose from?", fact: 5, needs: ['lemon', 'chocolate']}
    - {q: "How far out will you drive an order?", fact: 4, needs: ['(25|twenty.five).mile']}
    - {q: "Who does the sugar flowers?", fact: 7, needs: ['odalys']}
    - {q: "is your kitchen nut free", fact: 6, needs: ['\b(no|not)\b|n.t\b']}
    - {q: "What kind of bakery are you?", fact: 0, needs: ['celebration']}
    - {q: "vegan flavors", fact: 5, needs: ['lemon', 'chocolate']}
  uncovered:
    - "What's the delivery fee?"
    - "how many guests does a wedding cake feed"
    - "Do you teach baking classes?"
    - "Can we sample a few slices before the big day?"
    - "is there parking out front"
  small_talk:
    - "Now I'm hungry."
    - "omg thank you so much"
    - "those sugar flowers sound so pretty"

- facts:
    - "I'm Folasade Anwuri, a criminal defence lawyer."
    - "My office is in Ibadan."
    - "I studied law in Cardiff."
    - "I have run four marathons."
    - "I keep an African grey parrot named Objection."
    - "I collect fountain pens."
    - "I cannot swim."
    - "My birthday is on 9 November."
  covered:
    - {q: "Where did you get your degree?", fact: 2, needs: ['cardiff']}
    - {q: "any pets at home", fact: 4, needs: ['parrot|african grey']}
    - {q: "I want to send a card on the right day, so remind me when you were born.", fact: 7, needs: ['\b(9|9th|ninth)\b', 'nov']}
    - {q: "are you a strong swimmer", fact: 6, needs: ['\b(no|not|never|cannot)\b|n.t\b']}
    - {q: "State your profession, please.", fact: 0, needs: ['lawyer']}
    - {q: "Where is your office?", fact: 1, needs: ['ibadan']}
    - {q: "how many marathons have you run", fact: 3, needs: ['\b(4|four)\b']}
    - {q: "What do you collect?", fact: 5, needs: ['fountain pen']}
    - {q: "parrot's name?", fact: 4, needs: ['objection']}
  uncovered:
    - "What's your fastest marathon time?"
    - "how many pens do you own"
    - "Do you have children?"
    - "Have you ever lost a trial?"
    - "what music do you like"
  small_talk:
    - "Good afternoon, madam."
    - "remind me never to argue with you haha"
    - "Duly noted, thank you."

- facts:
    - "We are the Pellham Vale Astronomy Society."
    - "We meet on the second Tuesday of each month."
    - "Our observatory is on Gorse Hill."
    - "Membership costs £28 a year."
    - "Our main telescope is a 16-inch reflector."
    - "Members can borrow binoculars for a fortnight."
    - "We do not allow white torches on the observing field."
    - "Our chair is Hester Bloomquist."
  covered:
    - {q: "What are the annual subs?", fact: 3, needs: ['£ ?28\b|(28|twenty.eight) pounds']}
    - {q: "when do you lot get together", fact: 1, needs: ['(second|2nd) tuesday']}
    - {q: "Who's in charge of the club?", fact: 7, needs: ['hester|bloomquist']}
    - {q: "scope aperture", fact: 4, needs: ['(16|sixteen).inch']}
    - {q: "It'll be dark so I was going to use an ordinary white flashlight. OK?", fact: 6, needs: ['\b(no|not|never)\b|n.t\b']}
    - {q: "Where is the observatory?", fact: 2, needs: ['gorse hill']}
    - {q: "can members borrow binoculars", fact: 5, needs: ['fortnight|two weeks|\byes\b']}
    - {q: "Which astronomy society is this?", fact: 0, needs: ['pellham']}
    - {q: "membership cost", fact: 3, needs: ['£ ?28\b|(28|twenty.eight) pounds']}
  uncovered:
    - "When was the observatory built?"
    - "how many members have you got"
    - "When is the next eclipse?"
    - "Is there a guest speaker at your next gathering?"
    - "do you sell t-shirts"
  small_talk:
    - "Cloudy again, of course."
    - "Space makes me feel so tiny."
    - "I had a little telescope as a boy and loved it."

- facts:
    - "I'm Mateo Quillaran, and I'm 19."
    - "I am training to be an electrician."
    - "I live with my grandmother in Valparaiso."
    - "I surf before work most days."
    - "My girlfriend, Renata, studies nursing."
    - "I have a tattoo of an octopus on my shoulder."
    - "I hate olives."
    - "My apprenticeship ends next August."
  covered:
    - {q: "who do u share a home with", fact: 2, needs: ['grand(mother|ma)|abuela']}
    - {q: "got any ink?", fact: 5, needs: ['octopus']}
    - {q: "Are you seeing anyone?", fact: 4, needs: ['renata|girlfriend']}
    - {q: "Getting pizza. Name a topping you can't stand.", fact: 6, needs: ['olive']}
    - {q: "when will you be fully qualified", fact: 7, needs: ['august']}
    - {q: "what are you training to be", fact: 1, needs: ['electrician']}
    - {q: "Do you surf?", fact: 3, needs: ['surf|\byes\b']}
    - {q: "what does renata study", fact: 4, needs: ['nursing']}
    - {q: "Where's your octopus tattoo?", fact: 5, needs: ['shoulder']}
  uncovered:
    - "Who taught you to surf?"
    - "whats your grandmother called"
    - "what phone do you use"
    - "did getting inked hurt"
    - "Which football club do you support?"
  small_talk:
    - "yo whats up"
    - "bro i am so bored rn"
    - "jaja ok fair enough"

- facts:
    - "We are Stowell Yard, a self-storage site."
    - "A small unit costs $49 a month."
    - "A large unit costs $135 a month."
    - "The gate is open from 6 am to 11 pm."
    - "The minimum rental is eight weeks."
    - "We lend you a van free on the day you move in."
    - "You may not store fuel, paint or fireworks."
    - "We have 36 security cameras on the site."
  covered:
    - {q: "What would the bigger size run me?", fact: 2, needs: ['\b135\b']}
    - {q: "access hours", fact: 3, needs: ['\b(6|six)', '\b(11|eleven)|23:00']}
    - {q: "I'm only between apartments briefly. What's the shortest I can sign for?", fact: 4, needs: ['(8|eight).week']}
    - {q: "anything im banned from keeping in there", fact: 6, needs: ['fuel', 'paint', 'firework']}
    - {q: "Is there CCTV?", fact: 7, needs: ['camera|\byes\b']}
    - {q: "How much is a small unit?", fact: 1, needs: ['\$ ?49\b|(49|forty.nine) dollars']}
    - {q: "do you lend a van when i move in", fact: 5, needs: ['\bvan\b|\byes\b']}
    - {q: "How many security cameras are there?", fact: 7, needs: ['\b36\b|thirty.six']}
    - {q: "minimum rental", fact: 4, needs: ['(8|eight).week']}
  uncovered:
    - "What are the dimensions of a small unit?"
    - "is the van an automatic"
    - "Can I pay by check?"
    - "Are the lockers climate controlled?"
    - "who owns the company"
  small_talk:
    - "How does one person end up with so much junk?"
    - "ok cool, got it"
    - "A free van, that's really handy."

- facts:
    - "My name is Sunniva Aldrek."
    - "I am a cook on a research ship."
    - "I spend six weeks at sea at a time."
    - "My home is in Tromso."
    - "I feed a crew of 42."
    - "I knit sweaters when I am off duty."
    - "I never get seasick."
    - "My best-loved dish is cardamom buns."
  covered:
    - {q: "How many mouths are you catering for?", fact: 4, needs: ['\b42\b|forty.two']}
    - {q: "how long is each voyage", fact: 2, needs: ['(6|six) weeks']}
    - {q: "Don't the waves make you queasy?", fact: 6, needs: ['\b(no|not|never)\b|n.t\b']}
    - {q: "what do you do in your downtime", fact: 5, needs: ['knit']}
    - {q: "Where are you based when you're ashore?", fact: 3, needs: ['troms[oø]']}
    - {q: "What kind of ship do you cook on?", fact: 1, needs: ['research']}
    - {q: "whats your best loved dish", fact: 7, needs: ['cardamom']}
    - {q: "your name?", fact: 0, needs: ['sunniva']}
    - {q: "Do you get seasick?", fact: 6, needs: ['\b(no|not|never)\b|n.t\b']}
  uncovered:
    - "What is the ship called?"
    - "give me the recipe for those buns"
    - "Are you married?"
    - "How big is the galley?"
    - "do you have a driving licence"
  small_talk:
    - "Greetings from dry land!"
    - "I managed to burn toast twice today."
    - "brr, my hands are freezing"

- facts:
    - "We are the waste service of Aldercombe District Council."
    - "We collect general rubbish every other Monday."
    - "We collect recycling every Friday."
    - "Glass goes in the purple box."
    - "We take away a sofa or a mattress for £24."
    - "Our tip is on Quarry Lane."
    - "We do not accept asbestos."
    - "Report a missed collection on 555-0177."
  covered:
    - {q: "where do i put empty wine bottles and jam jars", fact: 3, needs: ['purple']}
    - {q: "I've an old couch to get rid of, what would that cost?", fact: 4, needs: ['£ ?24\b|(24|twenty.four) pounds']}
    - {q: "The lorry drove straight past our house. Who do I ring?", fact: 7, needs: ['555.?0177']}
    - {q: "recyling day", fact: 2, needs: ['friday']}
    - {q: "I need directions to the dump.", fact: 5, needs: ['quarry lane']}
    - {q: "When do you collect general rubbish?", fact: 1, needs: ['(other|second|alternate) monday|fortnight']}
    - {q: "do you accept asbestos", fact: 6, needs: ['\b(no|not|never|cannot)\b|n.t\b']}
    - {q: "Which council is this?", fact: 0, needs: ['aldercombe']}
    - {q: "which box does glass go in", fact: 3, needs: ['purple']}
  uncovered:
    - "What time does the tip shut?"
    - "my purple box is cracked, how do i get another"
    - "How do I register to vote?"
    - "What should I do with grass cuttings and hedge clippings?"
    - "how do i apply for a school place"
  small_talk:
    - "Sorry, I'm in a foul mood today."
    - "ta very much"
    - "right, recycling's out, cheers for that"

- facts:
    - "I am Kenji Morobashi, a bonsai grower."
    - "I am 66 years old."
    - "My oldest tree is a 210-year-old juniper."
    - "I used to be an accountant."
    - "My nursery is just outside Takamatsu."
    - "I teach a beginners' class on Sunday mornings."
    - "I listen to jazz while I work."
    - "I do not use social media."
  covered:
    - {q: "What was your career before all this?", fact: 3, needs: ['account(ant|ing|ancy)']}
    - {q: "I've never pruned anything in my life. When could I come and learn?", fact: 5, needs: ['sunday']}
    - {q: "taste in music", fact: 6, needs: ['jazz']}
    - {q: "can i follow you on instagram", fact: 7, needs: ['\b(no|not|never)\b|n.t\b']}
    - {q: "Tell me about the most ancient specimen you have.", fact: 2, needs: ['juniper']}
    - {q: "How old are you?", fact: 1, needs: ['\b66\b|sixty.six']}
    - {q: "where is your nursery", fact: 4, needs: ['takamatsu']}
    - {q: "Are you a bonsai grower?", fact: 0, needs: ['bonsai|\byes\b']}
    - {q: "beginners class when", fact: 5, needs: ['sunday']}
  uncovered:
    - "What is the juniper worth?"
    - "how much do you charge for the class"
    - "Have you been to Europe?"
    - "How often should a potted maple be watered?"
    - "do you have a wife"
  small_talk:
    - "What a peaceful way to live."
    - "plants take one look at me and die"
    - "Konnichiwa, good to meet you."

- facts:
    - "We are Mossgate Veterinary Surgery."
    - "A standard consultation costs £46."
    - "Microchipping costs £19."
    - "We treat cats, dogs and rabbits."
    - "We do not see reptiles."
    - "Night emergencies go to Harrowfen Animal Hospital."
    - "Pets must not eat for twelve hours before an operation."
    - "Repeat prescriptions are ready in two working days."
  covered:
    - {q: "My gecko seems off colour, could you have a look at him?", fact: 4, needs: ['\b(no|not|never|cannot)\b|n.t\b']}
    - {q: "where do i take her if she collapses at 3am", fact: 5, needs: ['harrowfen']}
    - {q: "Bruno has surgery tomorrow. How long does he need to fast?", fact: 6, needs: ['(12|twelve) hours']}
    - {q: "chip cost", fact: 2, needs: ['£ ?19\b|(19|nineteen) pounds']}
    - {q: "How quickly can you do a refill of his tablets?", fact: 7, needs: ['\b(2|two)\b', 'days']}
    - {q: "How much is a consultation?", fact: 1, needs: ['£ ?46\b|(46|forty.six) pounds']}
    - {q: "do you treat rabbits", fact: 3, needs: ['rabbit|\byes\b']}
    - {q: "Where do night emergencies go?", fact: 5, needs: ['harrowfen']}
    - {q: "when will my repeat perscription be ready", fact: 7, needs: ['\b(2|two)\b', 'days']}
  uncovered:
    - "What's the price of neutering a rabbit?"
    - "phone number for harrowfen"
    - "Is your entrance step-free?"
    - "At what age does a puppy get its first jabs?"
    - "can i pay in instalments"
  small_talk:
    - "The cat is sitting on my keyboard as I type."
    - "Bless you all."
    - "Rabbits are such sweet little things."

- facts:
    - "I'm Darlene Pruitt-Oake, a long-haul trucker."
    - "I mostly haul frozen fruit."
    - "My usual route runs from Fresno to Chicago."
    - "I call my truck Big Juniper."
    - "I get through two mystery audiobooks a week."
    - "My son Wyatt is in the Coast Guard."
    - "I have never had a speeding ticket."
    - "I plan to retire to New Mexico."
  covered:
    - {q: "What's in the trailer?", fact: 1, needs: ['fruit']}
    - {q: "does your rig have a name", fact: 3, needs: ['big juniper']}
    - {q: "Ever been fined for going too fast?", fact: 6, needs: ['\b(no|not|never)\b|n.t\b']}
    - {q: "where will you settle once you stop working", fact: 7, needs: ['new mexico']}
    - {q: "I'm curious what your boy does.", fact: 5, needs: ['coast guard']}
    - {q: "What's your usual route?", fact: 2, needs: ['fresno', 'chicago']}
    - {q: "how many audiobooks do you get through", fact: 4, needs: ['\b(2|two)\b']}
    - {q: "Are you a trucker?", fact: 0, needs: ['truck|\byes\b']}
    - {q: "who's wyatt", fact: 5, needs: ['\bson\b']}
  uncovered:
    - "How many gallons does Big Juniper hold?"
    - "where is wyatt stationed"
    - "Do you go to church?"
    - "Do you sleep in the cab or at motels?"
    - "favorite kind of pie"
  small_talk:
    - "Stay safe out there!"
    - "traffic was a nightmare for me this morning"
    - "well ain't that something"

- facts:
    - "We run Cipher Cellar, an escape room venue."
    - "Each game lasts 70 minutes."
    - "Teams can have two to seven players."
    - "We charge €23 per player."
    - "Our hardest room is The Clockmaker's Tomb."
    - "Players must be at least ten years old."
    - "We never really lock the doors."
    - "Our gift vouchers are valid for 18 months."
  covered:
    - {q: "max group size", fact: 2, needs: ['\b(7|seven)\b']}
    - {q: "We've done loads of these and want a real challenge. Which should we pick?", fact: 4, needs: ['clockmaker']}
    - {q: "I get claustrophobic, will I actually be shut in?", fact: 6, needs: ['\b(no|not|never)\b|n.t\b']}
    - {q: "how much a head", fact: 3, needs: ['€ ?23\b|(23|twenty.three) euros']}
    - {q: "When does the coupon I got for Christmas expire?", fact: 7, needs: ['(18|eighteen) months']}
    - {q: "How long does a game last?", fact: 1, needs: ['\b(70|seventy)\b']}
    - {q: "how old do players have to be", fact: 5, needs: ['\b(10|ten)\b']}
    - {q: "Which room is the hardest?", fact: 4, needs: ['clockmaker']}
    - {q: "is cipher cellar an escape room", fact: 0, needs: ['escape|\byes\b']}
  uncovered:
    - "What's the record time for The Clockmaker's Tomb?"
    - "how many hints do we get in a game"
    - "Do you serve drinks?"
    - "Are there live actors or jump scares?"
    - "nearest tram stop"
  small_talk:
    - "I can barely escape my own duvet."
    - "hello hello"
    - "ooh, a gift voucher would make my brother's year"

- facts:
    - "My name is Leyla Demirsoy."
    - "I restore antique carpets."
    - "My workshop is in Izmir."
    - "I learned the craft from my grandfather."
    - "I have two daughters, Ece and Defne."
    - "I make my red dye from madder root."
    - "I play backgammon every evening."
    - "I am left-handed."
  covered:
    - {q: "Who showed you how to do all that?", fact: 3, needs: ['grand(father|pa|dad)']}
    - {q: "what are your girls called", fact: 4, needs: ['\bece\b', 'defne']}
    - {q: "That crimson is stunning. What does the colour come from?", fact: 5, needs: ['madder']}
    - {q: "into any board games", fact: 6, needs: ['backgammon']}
    - {q: "Which hand do you write with?", fact: 7, needs: ['left']}
    - {q: "Where is your workshop?", fact: 2, needs: ['izmir']}
    - {q: "what kind of carpets do you restore", fact: 1, needs: ['antique']}
    - {q: "How many daughters do you have?", fact: 4, needs: ['\b(2|two)\b']}
    - {q: "are you left handed", fact: 7, needs: ['left|\byes\b']}
  uncovered:
    - "How long does one carpet take you?"
    - "what do you use for blue dye"
    - "What car do you drive?"
    - "What's the most valuable rug you've ever mended?"
    - "can you swim"
  small_talk:
    - "Merhaba, lovely to meet you."
    - "wow, I'd never have the patience"
    - "Sorry, I got distracted for a moment there."

- facts:
    - "We are Quillnet, a home broadband provider."
    - "Our basic plan runs at 150 Mbps."
    - "Our gigabit plan costs $72 a month."
    - "We have no data caps."
    - "Our contracts last 24 months."
    - "Leaving early costs $95."
    - "Installation takes about three hours."
    - "The Wi-Fi password is printed under the router."
  covered:
    - {q: "how fast is the entry level package", fact: 1, needs: ['\b150\b']}
    - {q: "We stream all day long. Is there a usage limit?", fact: 3, needs: ['\b(no|not|unlimited)\b|n.t\b']}
    - {q: "cancellation penalty", fact: 5, needs: ['\$ ?95\b|(95|ninety.five) dollars']}
    - {q: "cant find the code to get my laptop on the wireless", fact: 7, needs: ['under|bottom|beneath', 'router']}
    - {q: "How long am I tied in for?", fact: 4, needs: ['(24|twenty.four).month|(2|two).year']}
    - {q: "How much is the gigabit plan?", fact: 2, needs: ['\$ ?72\b|(72|seventy.two) dollars']}
    - {q: "how long does instalation take", fact: 6, needs: ['\b(3|three) hours']}
    - {q: "Where is the Wi-Fi password?", fact: 7, needs: ['under|bottom|beneath', 'router']}
    - {q: "data caps?", fact: 3, needs: ['\b(no|not|unlimited)\b|n.t\b']}
  uncovered:
    - "What's the monthly price of the basic plan?"
    - "why is my router blinking orange"
    - "Do you sell TV channels too?"
    - "Can I get a static IP address?"
    - "do you sponsor local sports teams"
  small_talk:
    - "Technology hates me, I swear."
    - "thx bye"
    - "no data caps, love that"

- facts:
    - "I am Bongani Thwaleni, a safari guide."
    - "I have been guiding for 17 years."
    - "My favourite animal is the honey badger."
    - "I was born in Polokwane."
    - "I can identify 300 birds by their calls."
    - "I coach a girls' football team."
    - "I do not carry a rifle."
    - "My wife, Lerato, runs a pharmacy."
  covered:
    - {q: "How much experience have you got?", fact: 1, needs: ['\b(17|seventeen)\b']}
    - {q: "which creature do you love most", fact: 2, needs: ['honey badger']}
    - {q: "Are you armed when you go out?", fact: 6, needs: ['\b(no|not|never)\b|n.t\b']}
    - {q: "hometown", fact: 3, needs: ['polokwane']}
    - {q: "Does your other half work as well?", fact: 7, needs: ['pharmac']}
    - {q: "How many birds can you identify?", fact: 4, needs: ['\b300\b|three hundred']}
    - {q: "who do you coach", fact: 5, needs: ['girls']}
    - {q: "Are you a safari guide?", fact: 0, needs: ['safari|\byes\b']}
    - {q: "where were you born", fact: 3, needs: ['polokwane']}
  uncovered:
    - "Did your team win its last match?"
    - "whats the rarest bird youve seen"
    - "How tall are you?"
    - "Has an elephant ever charged at you?"
    - "what do you have for breakfast"
  small_talk:
    - "I'm so excited I can't sit still!"
    - "phew it's a hot one"
    - "Honey badgers are brilliant, I love them too."

- facts:
    - "We are the Larkhill Lido, an open-air swimming pool."
    - "Our main pool is 50 metres long."
    - "We heat the water to 26 degrees."
    - "Our season runs from May to September."
    - "A single swim costs £5.80."
    - "Lockers take a £1 coin."
    - "Children under eight must be with an adult."
    - "We do not allow inflatables."
  covered:
    - {q: "will i freeze? how warm is it in there", fact: 2, needs: ['\b26\b|twenty.six']}
    - {q: "Which months are you running?", fact: 3, needs: ['\bmay\b', 'sept']}
    - {q: "entry fee", fact: 4, needs: ['5\.80']}
    - {q: "My niece wants to bring her blow-up flamingo.", fact: 7, needs: ['\b(no|not|never|cannot)\b|n.t\b']}
    - {q: "Do I need change to stash my bag somewhere?", fact: 5, needs: ['£ ?1\b|pound']}
    - {q: "How long is the main pool?", fact: 1, needs: ['\b(50|fifty)\b']}
    - {q: "do children under eight need an adult with them", fact: 6, needs: ['adult|\byes\b']}
    - {q: "Which coin do the lockers take?", fact: 5, needs: ['£ ?1\b|pound']}
    - {q: "is the lido open-air", fact: 0, needs: ['open.air|outdoor|\byes\b']}
  uncovered:
    - "How deep is the main pool?"
    - "how much is a season pass"
    - "Which bus stops closest?"
    - "Is there a diving board?"
    - "do you sell ice cream"
  small_talk:
    - "Sun's out at last!"
    - "I swim like a brick, mind you."
    - "okey doke, see you later"

- facts:
    - "I'm Colette Vasseur-Brin, and I'm 52."
    - "I am an air traffic controller in Lyon."
    - "I work nights twice a week."
    - "I keep three beehives on my roof."
    - "I am learning Korean."
    - "I got divorced in 2018."
    - "My favourite painter is my friend Anselme Roux."
    - "I don't drink alcohol."
  covered:
    - {q: "how often are you on the graveyard shift", fact: 2, needs: ['twice|\b(2|two)\b']}
    - {q: "Shall I pour you a glass of Bordeaux?", fact: 7, needs: ['\b(no|not|never)\b|n.t\b']}
    - {q: "Picking up any new langauge at the moment?", fact: 4, needs: ['korean']}
    - {q: "Where do your bees live?", fact: 3, needs: ['roof']}
    - {q: "If it's not too personal, when did your marriage end?", fact: 5, needs: ['2018']}
    - {q: "Where are you an air traffic controller?", fact: 1, needs: ['lyon']}
    - {q: "who is your favourite painter", fact: 6, needs: ['anselme|roux']}
    - {q: "How many beehives do you keep?", fact: 3, needs: ['\b(3|three)\b']}
    - {q: "are you learning korean", fact: 4, needs: ['korean|\byes\b']}
  uncovered:
    - "How much honey do the hives give?"
    - "what does an air traffic controller earn"
    - "Do you ski?"
    - "Have you ever had two planes nearly collide?"
    - "any brothers or sisters"
  small_talk:
    - "Bonsoir, how are things?"
    - "that sounds stressful, rather you than me"
    - "Ah, merci, that's kind of you."

- facts:
    - "We are Amberly & Sons, a funeral home."
    - "A simple cremation costs $1,450."
    - "Our chapel seats 85 people."
    - "We answer the phone 24 hours a day."
    - "Ashes are ready to collect after four days."
    - "We offer coffins in oak, willow and cardboard."
    - "We can stream a service online for $60."
    - "Our bereavement group meets on Thursday evenings."
  covered:
    - {q: "Dad knew everybody. How many mourners can you fit?", fact: 2, needs: ['\b85\b|eighty.five']}
    - {q: "casket materials", fact: 5, needs: ['oak', 'willow', 'cardboard']}
    - {q: "Some relatives are overseas, is there a way for them to watch?", fact: 6, needs: ['stream|online']}
    - {q: "when can we bring her remains home", fact: 4, needs: ['(4|four) days']}
    - {q: "I'm struggling with grief and would like to talk to others in the same position.", fact: 7, needs: ['thursday|bereavement group']}
    - {q: "How much is a simple cremation?", fact: 1, needs: ['1,?450']}
    - {q: "do you answer the phone at night", fact: 3, needs: ['\b24\b|twenty.four|\byes\b']}
    - {q: "When does the bereavement group meet?", fact: 7, needs: ['thursday']}
    - {q: "chapel seats", fact: 2, needs: ['\b85\b|eighty.five']}
  uncovered:
    - "How much is the willow coffin?"
    - "does the chapel have an organ"
    - "Can you help with the will?"
    - "Could you arrange a burial at sea?"
    - "how long have you been in business"
  small_talk:
    - "It's been a very long week."
    - "I appreciate how gentle you've been."
    - "Thank you for explaining about the ashes."

- facts:
    - "My name is Hoa Tranvinh."
    - "I sell noodle soup from a stall in Da Nang."
    - "I start cooking the broth at 3:30 am."
    - "I sell about 160 bowls a day."
    - "My secret ingredient is grilled ginger."
    - "My nephew Khoa washes the dishes."
    - "I take Tuesdays off."
    - "I love singing karaoke."
  covered:
    - {q: "What makes it taste so good? I won't tell anyone.", fact: 4, needs: ['ginger']}
    - {q: "when does the stock go on the stove", fact: 2, needs: ['3[:.]30|half past three']}
    - {q: "Do you ever get a rest day?", fact: 6, needs: ['tuesday']}
    - {q: "who does the cleaning up", fact: 5, needs: ['khoa|nephew']}
    - {q: "Roughly how many portions do you get through?", fact: 3, needs: ['\b160\b|hundred (and )?sixty']}
    - {q: "Where is your noodle stall?", fact: 1, needs: ['da ?nang']}
    - {q: "do you like karaoke", fact: 7, needs: ['karaoke|\byes\b']}
    - {q: "What is your name?", fact: 0, needs: ['\bhoa\b']}
    - {q: "secret ingredient?", fact: 4, needs: ['ginger']}
  uncovered:
    - "How much is one bowl?"
    - "best karaoke song of yours?"
    - "Do you have a cat?"
    - "Which market do you buy your beef from?"
    - "have you ever been on a plane"
  small_talk:
    - "Mmm, something smells amazing."
    - "see you tomorrow auntie"
    - "Noodle soup is the best thing on a rainy day."

- facts:
    - "We make Vaultling, a password manager."
    - "Our family plan covers six people."
    - "The trial lasts 21 days."
    - "We have extensions for Firefox and Chrome."
    - "We cannot reset your master password."
    - "Each account includes 2 GB of file storage."
    - "Our code is audited every year by Norrow Labs."
    - "Students pay half price."
  covered:
    - {q: "supported browsers", fact: 3, needs: ['firefox', 'chrome']}
    - {q: "I forgot the main passphrase, please send me a new one", fact: 4, needs: ['\b(no|not|cannot|unable)\b|n.t\b']}
    - {q: "How long can I test it before buying?", fact: 2, needs: ['(21|twenty.one).day|(3|three) weeks']}
    - {q: "Has anyone independent checked your security?", fact: 6, needs: ['norrow|audit']}
    - {q: "im at college, any deal for me", fact: 7, needs: ['half|50 ?%']}
    - {q: "How many people does the family plan cover?", fact: 1, needs: ['\b(6|six)\b']}
    - {q: "file storage per account", fact: 5, needs: ['\b(2|two) ?(gb|gig)']}
    - {q: "What is Vaultling?", fact: 0, needs: ['password manager']}
    - {q: "who audits your code", fact: 6, needs: ['norrow']}
  uncovered:
    - "What does the family plan cost?"
    - "can i buy extra storage"
    - "Who founded the company?"
    - "Can I unlock it with my fingerprint?"
    - "where is your head office"
  small_talk:
    - "I've got a memory like a goldfish."
    - "neat, makes sense"
    - "hang on, let me find my glasses"

- facts:
    - "I'm Rory Mackellan, a paramedic."
    - "I live in Hobart."
    - "I work twelve-hour shifts."
    - "My partner, Theo, is a florist."
    - "We have a baby girl called Maisie."
    - "I brew ginger beer in my shed."
    - "I am colour-blind."
    - "I walked across Spain in 2016."
  covered:
    - {q: "How long is a working day for you?", fact: 2, needs: ['(12|twelve).hour']}
    - {q: "Congrats on the new arrival! What did you name her?", fact: 4, needs: ['maisie']}
    - {q: "which city is home", fact: 1, needs: ['hobart']}
    - {q: "what's that fermenting out the back", fact: 5, needs: ['ginger beer']}
    - {q: "Done any really big hikes?", fact: 7, needs: ['spain']}
    - {q: "Who is your partner?", fact: 3, needs: ['theo']}
    - {q: "are you colour blind", fact: 6, needs: ['colou?r.?blind|\byes\b']}
    - {q: "When did you walk across Spain?", fact: 7, needs: ['2016']}
    - {q: "where do you brew your ginger beer", fact: 5, needs: ['shed']}
  uncovered:
    - "How much did Maisie weigh at birth?"
    - "wheres theo's shop"
    - "What's your star sign?"
    - "Is the little one sleeping through the night yet?"
    - "can you play guitar"
  small_talk:
    - "G'day!"
    - "You lot deserve a medal, honestly."
    - "Aw, Maisie is such a lovely name."

- facts:
    - "We are Greenlight Dunmarrow, a driving school."
    - "A one-hour lesson costs £37."
    - "A block of ten lessons costs £340."
    - "Our first-time pass rate is 71%."
    - "We teach in manual cars only."
    - "Our instructor Samira specialises in nervous learners."
    - "We can pick you up from home or work."
    - "Our waiting list is currently five weeks long."
  covered:
    - {q: "I panic behind the wheel. Who would suit me best?", fact: 5, needs: ['samira']}
    - {q: "how soon could i start", fact: 7, needs: ['(5|five).week']}
    - {q: "What share of your pupils get through on their first go?", fact: 3, needs: ['\b71\b|seventy.one']}
    - {q: "can i learn in an automatic", fact: 4, needs: ['manual|\b(no|not)\b|n.t\b']}
    - {q: "bulk price for 10", fact: 2, needs: ['\b340\b']}
    - {q: "How much is a one-hour lesson?", fact: 1, needs: ['£ ?37\b|(37|thirty.seven) pounds']}
    - {q: "can you pick me up from work", fact: 6, needs: ['pick|\byes\b']}
    - {q: "pass rate", fact: 3, needs: ['\b71\b|seventy.one']}
    - {q: "What's the driving school called?", fact: 0, needs: ['greenlight']}
  uncovered:
    - "How many lessons will I need?"
    - "how long has samira been teaching"
    - "Where do I renew my passport?"
    - "Do you help with revising for the theory exam?"
    - "are you on facebook"
  small_talk:
    - "Pedestrians, you have been warned."
    - "wish me luck!!"
    - "Righto, I'll have a think."

- facts:
    - "I am Zofia Wendrak, and I am 91."
    - "I taught mathematics for four decades."
    - "I live in a care home in Poznan."
    - "I do a crossword every day after breakfast."
    - "My great-grandson Filip visits on Saturdays."
    - "I wear a hearing aid."
    - "My favourite flowers are lilacs."
    - "I once won a national fencing title."
  covered:
    - {q: "Which subject was yours at the school?", fact: 1, needs: ['math']}
    - {q: "does anybody come to see you", fact: 4, needs: ['filip|grandson']}
    - {q: "I'd like to bring you a bouquet. What should be in it?", fact: 6, needs: ['lilac']}
    - {q: "Were you sporty in your youth?", fact: 7, needs: ['fenc']}
    - {q: "May I ask your age?", fact: 0, needs: ['\b91\b|ninety.one']}
    - {q: "Where is your care home?", fact: 2, needs: ['pozna[nń]']}
    - {q: "when do you do your crossword", fact: 3, needs: ['breakfast']}
    - {q: "Do you wear a hearing aid?", fact: 5, needs: ['hearing aid|\byes\b']}
    - {q: "favourite flowers", fact: 6, needs: ['lilac']}
  uncovered:
    - "In what year did you win the fencing title?"
    - "is the food nice at the care home"
    - "What did your father do?"
    - "Were your pupils well behaved?"
    - "have you ever been to america"
  small_talk:
    - "You're looking very well today."
    - "Where does the time go, eh?"
    - "I'm hopeless at crosswords myself."

- facts:
    - "We are Heron's Rest, a campsite beside Lake Ulvane."
    - "A tent pitch costs €21 a night."
    - "Electric hook-up is €4 extra."
    - "Quiet hours begin at 10:30 pm."
    - "You must leave your pitch by 11 am."
    - "We do not allow open fires."
    - "Our shop sells fresh bread from 7:45 am."
    - "We hire out canoes and paddleboards."
  covered:
    - {q: "checkout time?", fact: 4, needs: ['\b(11|eleven)\b']}
    - {q: "The kids want to toast marshmallows over some burning logs, is that alright?", fact: 5, needs: ['\b(no|not|never)\b|n.t\b']}
    - {q: "how much more for power", fact: 2, needs: ['€ ?4\b|(4|four) euros']}
    - {q: "When do we have to turn the music down?", fact: 3, needs: ['10[:.]30|22:30|half past ten']}
    - {q: "Anything we could rent to get out on the water?", fact: 7, needs: ['canoe', 'paddle']}
    - {q: "How much is a tent pitch?", fact: 1, needs: ['€ ?21\b|(21|twenty.one) euros']}
    - {q: "when does the shop have fresh bread", fact: 6, needs: ['7[:.]45|quarter to eight']}
    - {q: "Which lake is the campsite beside?", fact: 0, needs: ['ulvane']}
    - {q: "are open fires allowed", fact: 5, needs: ['\b(no|not|never)\b|n.t\b']}
  uncovered:
    - "What's the hourly rate for a canoe?"
    - "are there pike in the lake"
    - "Do you have a washing machine?"
    - "Are life jackets provided with the boats?"
    - "can we bring our dog"
  small_talk:
    - "Fingers crossed the rain holds off."
    - "hiya, us again"
    - "We're all packed and raring to go!"

- facts:
    - "I'm Idris Halloum, a barber."
    - "I opened my shop in Amman in 2014."
    - "I race pigeons at weekends."
    - "I am the youngest of nine children."
    - "I take my tea with sage and no sugar."
    - "I have been bald since I was 25."
    - "My dream is to see the northern lights."
    - "I am engaged to a dentist named Rasha."
  covered:
    - {q: "When did you set up the business?", fact: 1, needs: ['2014']}
    - {q: "come from a big family?", fact: 3, needs: ['\b(9|nine|8|eight)\b']}
    - {q: "Kettle's on. How do you like yours?", fact: 4, needs: ['sage']}
    - {q: "top of your bucket list", fact: 6, needs: ['northern lights|aurora']}
    - {q: "Who's the lucky fiancee?", fact: 7, needs: ['rasha']}
    - {q: "When do you race your pigeons?", fact: 2, needs: ['weekend']}
    - {q: "how long have you been bald", fact: 5, needs: ['\b25\b|twenty.five']}
    - {q: "Are you a barber?", fact: 0, needs: ['barber|\byes\b']}
    - {q: "where is your shop", fact: 1, needs: ['amman']}
  uncovered:
    - "Have you and Rasha set a date?"
    - "how fast do your pigeons fly"
    - "Do you play video games?"
    - "What do you charge for a beard trim?"
    - "what car have you got"
  small_talk:
    - "salaam, boss"
    - "My hair looks like a bird's nest today."
    - "Congratulations on getting engaged!"

- facts:
    - "We are the Eastwick Row Community Pantry, a food bank."
    - "We hand out parcels on Tuesdays and Fridays."
    - "You do not need a referral."
    - "One parcel feeds a household for three days."
    - "We are short of tinned fish and nappies."
    - "We work from the hall behind St Orwen's Church."
    - "Volunteers must be 16 or older."
    - "We helped 2,300 families last year."
  covered:
    - {q: "I'd like to donate. What would be most useful?", fact: 4, needs: ['fish', 'napp']}
    - {q: "do i have to be sent by a doctor or social worker", fact: 2, needs: ['\b(no|not)\b|n.t\b']}
    - {q: "Which days can I come for groceries?", fact: 1, needs: ['tuesday', 'friday']}
    - {q: "My teenager wants to help out, is there a minimum age?", fact: 6, needs: ['\b(16|sixteen)\b']}
    - {q: "location pls", fact: 5, needs: ['orwen']}
    - {q: "How many days does one parcel feed a household for?", fact: 3, needs: ['\b(3|three)\b']}
    - {q: "how many families did you help last year", fact: 7, needs: ['2,?300']}
    - {q: "Is this the food bank?", fact: 0, needs: ['food bank|pantry|\byes\b']}
    - {q: "referral needed?", fact: 2, needs: ['\b(no|not)\b|n.t\b']}
  uncovered:
    - "Can a parcel be made halal?"
    - "how many volunteers do you have"
    - "Could you advise me about my debts?"
    - "Could someone drop the groceries at my flat?"
    - "do you run english classes"
  small_talk:
    - "I feel a bit embarrassed writing this."
    - "You people are angels."
    - "hello, sorry to bother you"

- facts:
    - "My name is Anouk Verlinde."
    - "I translate comics from Japanese into Dutch."
    - "I live on a houseboat in Ghent."
    - "I skate with a roller derby team."
    - "My derby name is Comma Chameleon."
    - "I have two rats, Pixel and Toast."
    - "I can't eat gluten."
    - "I usually go to bed at 2 am."
  covered:
    - {q: "how do you pay the bills", fact: 1, needs: ['translat']}
    - {q: "What do they call you on the track?", fact: 4, needs: ['comma chameleon']}
    - {q: "Is your place an apartment or what?", fact: 2, needs: ['boat']}
    - {q: "when do you normaly turn in", fact: 7, needs: ['\b(2|two)\b|\b2am']}
    - {q: "Introduce me to your rodents!", fact: 5, needs: ['pixel', 'toast']}
    - {q: "Can you eat gluten?", fact: 6, needs: ['\b(no|not|never|cannot)\b|n.t\b']}
    - {q: "who do you skate with", fact: 3, needs: ['derby']}
    - {q: "Which language do you translate comics into?", fact: 1, needs: ['dutch']}
    - {q: "wheres your houseboat", fact: 2, needs: ['ghent']}
  uncovered:
    - "Which comic are you working on now?"
    - "what did the houseboat cost"
    - "Do you wear glasses?"
    - "Does it get damp living on the canal in winter?"
    - "what do your parents do"
  small_talk:
    - "ok you're officially cooler than me"
    - "Guess what? It's finally Friday!"
    - "rats are so underrated, i used to have one"

- facts:
    - "We are Brightfold Solar, and we install rooftop panels."
    - "A typical home system costs $13,500."
    - "Our site survey is free."
    - "Our panels come with a 25-year warranty."
    - "Most customers earn back the cost in nine years."
    - "We do not install on slate roofs."
    - "Our home battery holds 11 kWh."
    - "We cover Pima and Pinal counties."
  covered:
    - {q: "ballpark figure for an average house", fact: 1, needs: ['13,?500']}
    - {q: "When would I break even?", fact: 4, needs: ['(9|nine) years']}
    - {q: "Do I pay for someone to come out and assess the property?", fact: 2, needs: ['\b(free|no|not)\b|n.t\b']}
    - {q: "storage capacity", fact: 6, needs: ['(11|eleven) ?(kwh|kilowatt)']}
    - {q: "What areas do you serve?", fact: 7, needs: ['pima', 'pinal']}
    - {q: "How long is the warranty on the panels?", fact: 3, needs: ['(25|twenty.five).year']}
    - {q: "do you install on slate roofs", fact: 5, needs: ['\b(no|not|never|cannot)\b|n.t\b']}
    - {q: "Which counties do you cover?", fact: 7, needs: ['pima', 'pinal']}
    - {q: "site survey cost", fact: 2, needs: ['\b(free|no|nothing)\b']}
  uncovered:
    - "How much is the battery on its own?"
    - "where are the panels manufactured"
    - "Could you fix my air conditioner?"
    - "Can I sell surplus electricity to the grid?"
    - "se habla espanol?"
  small_talk:
    - "My last power bill nearly made me faint."
    - "Alright, I'll sleep on it."
    - "Good morning to you all."

- facts:
    - "I'm Tane Rewiti-Cole, a forklift driver."
    - "I am 41."
    - "I work at the port in Tauranga."
    - "I carve pendants from bone."
    - "I played prop until I hurt my knee."
    - "I am raising three boys on my own."
    - "I have type 1 diabetes."
    - "My favourite holiday was in Rarotonga."
  covered:
    - {q: "Why'd you give up rugby?", fact: 4, needs: ['knee']}
    - {q: "how many kids you got", fact: 5, needs: ['\b(3|three)\b']}
    - {q: "The form asks about medical conditions. Any ongoing illness?", fact: 6, needs: ['diabet']}
    - {q: "best trip ever?", fact: 7, needs: ['rarotonga']}
    - {q: "What material are those necklaces of yours made of?", fact: 3, needs: ['bone']}
    - {q: "Which port do you work at?", fact: 2, needs: ['tauranga']}
    - {q: "what do you carve", fact: 3, needs: ['pendant']}
    - {q: "Are you a forklift driver?", fact: 0, needs: ['forklift|\byes\b']}
    - {q: "what type of diabetes do you have", fact: 6, needs: ['type (1|one)']}
  uncovered:
    - "What are your boys' names?"
    - "how much can the forklift lift"
    - "Who did you vote for?"
    - "How often do you inject insulin?"
    - "watching anything good on tv"
  small_talk:
    - "Kia ora cuz"
    - "sweet as, catch you later"
    - "sorry to hear about the knee, mate"

- facts:
    - "We are the Marigold, a cinema with two screens."
    - "Standard tickets cost $12."
    - "On Mondays every seat is $7."
    - "Films start 15 minutes after the listed time."
    - "We show classic horror on the last Saturday of the month."
    - "You can hire a screen for a party for $260."
    - "We do not take cash."
    - "Screen One has four wheelchair spaces."
  covered:
    - {q: "Running late! How long do the ads and trailers go on?", fact: 3, needs: ['\b(15|fifteen)\b']}
    - {q: "is there a cheap night", fact: 2, needs: ['monday']}
    - {q: "I've only got bills and coins on me, will that do?", fact: 6, needs: ['\b(no|not|cannot)\b|n.t\b']}
    - {q: "private booking birthday price", fact: 5, needs: ['\b260\b']}
    - {q: "When are the old scary movies on?", fact: 4, needs: ['last saturday']}
    - {q: "How much is a standard ticket?", fact: 1, needs: ['\$ ?12\b|(12|twelve) dollars']}
    - {q: "wheelchair spaces", fact: 7, needs: ['\b(4|four)\b']}
    - {q: "How many screens does the cinema have?", fact: 0, needs: ['\b(2|two)\b']}
    - {q: "do you take cash", fact: 6, needs: ['\b(no|not|cannot)\b|n.t\b']}
  uncovered:
    - "How many seats are in Screen Two?"
    - "which horror film is next"
    - "is your popcorn sweet or salted"
    - "Do you put on any subtitled movies?"
    - "i left my umbrella there, has it been handed in"
  small_talk:
    - "I always cry at the endings."
    - "evening all"
    - "Perfect, that's all I needed."

- facts:
    - "I am Dr. Noor Qasemi, a volcanologist."
    - "I monitor Mount Etna."
    - "I wrote my thesis on sulphur gases."
    - "I was raised in Winnipeg."
    - "I go through three pairs of boots a year."
    - "I dance tango to relax."
    - "My mother is a retired judge."
    - "I am writing a picture book for children."
  covered:
    - {q: "Which volcano do you keep an eye on?", fact: 1, needs: ['etna']}
    - {q: "phd topic", fact: 2, needs: ['sul(ph|f)ur']}
    - {q: "How do you unwind after all that?", fact: 5, needs: ['tango']}
    - {q: "what did your mom used to do", fact: 6, needs: ['judge']}
    - {q: "The lava must be brutal on footwear. How often do you replace yours?", fact: 4, needs: ['\b(3|three)\b']}
    - {q: "Where were you raised?", fact: 3, needs: ['winnipeg']}
    - {q: "who is your picture book for", fact: 7, needs: ['children|kids']}
    - {q: "Why do you dance tango?", fact: 5, needs: ['relax|unwind']}
    - {q: "are you a volcanologist", fact: 0, needs: ['volcanologist|\byes\b']}
  uncovered:
    - "When will Etna next erupt?"
    - "whats the title of the picture book"
    - "Are you a morning person?"
    - "How hot does it get at the crater's edge?"
    - "got any pets"
  small_talk:
    - "I lava good pun, sorry."
    - "Fascinating stuff, truly."
    - "I saw Etna from a plane once, it was stunning."

- facts:
    - "We are Pressed for Thyme, a laundry and dry cleaner."
    - "Cleaning a two-piece suit costs £16."
    - "We wash and fold for £3 a kilo."
    - "Anything left before 9 am is ready the same day."
    - "We shorten trousers for £11."
    - "We do not clean leather or suede."
    - "We give unclaimed clothes to charity after 90 days."
    - "Our shop is next to the post office on Tanner Road."
  covered:
    - {q: "I need it for tonight. What's the cutoff for dropping it in?", fact: 3, needs: ['\b(9|nine)\b|\b9am']}
    - {q: "hemming pants cost", fact: 4, needs: ['£ ?11\b|(11|eleven) pounds']}
    - {q: "could you get a stain out of a suede jacket", fact: 5, needs: ['\b(no|not|never|cannot)\b|n.t\b']}
    - {q: "What becomes of stuff people forget to pick up?", fact: 6, needs: ['charity']}
    - {q: "Whereabouts are you?", fact: 7, needs: ['tanner|post office']}
    - {q: "How much is cleaning a suit?", fact: 1, needs: ['£ ?16\b|(16|sixteen) pounds']}
    - {q: "wash and fold price", fact: 2, needs: ['£ ?3\b|\b(3|three) pounds']}
    - {q: "Do you shorten trousers?", fact: 4, needs: ['shorten|£ ?11\b|\byes\b']}
    - {q: "where is your shop", fact: 7, needs: ['tanner|post office']}
  uncovered:
    - "How much to clean a wedding dress?"
    - "what detergent do you wash with"
    - "Have you any jobs going?"
    - "Could you replace a broken zip?"
    - "do you have a loyalty card"
  small_talk:
    - "Great name, by the way."
    - "red wine and I are no longer friends"
    - "cheers, you've been a big help"

- facts:
    - "I'm Jules Okonedo-Finch, and I'm 23."
    - "I stream speedruns of old platform games."
    - "I have 18,000 followers."
    - "My day job is at a garden centre."
    - "I dropped out of a physics degree."
    - "I built my own computer."
    - "My flatmate Sid edits my videos."
    - "I go live on Wednesdays at 7 pm."
  covered:
    - {q: "how big is ur audience", fact: 2, needs: ['18,?000|18k|eighteen thousand']}
    - {q: "When can I tune in?", fact: 7, needs: ['wednesday', '\b(7|seven)']}
    - {q: "is the pc a prebuilt", fact: 5, needs: ['built|myself|\bno\b']}
    - {q: "The cuts in your clips are so slick. Who does them?", fact: 6, needs: ['\bsid\b|flatmate']}
    - {q: "did you finish uni", fact: 4, needs: ['dropped|\b(no|not|never)\b|n.t\b']}
    - {q: "wheres your day job", fact: 3, needs: ['garden cent']}
    - {q: "What games do you stream?", fact: 1, needs: ['platform']}
    - {q: "who edits your videos", fact: 6, needs: ['\bsid\b|flatmate']}
    - {q: "How many followers do you have?", fact: 2, needs: ['18,?000|18k|eighteen thousand']}
  uncovered:
    - "What graphics card is in your computer?"
    - "how much do you make from streaming"
    - "cats or dogs?"
    - "ever held a world record"
    - "Are you allergic to anything?"
  small_talk:
    - "gg"
    - "lmaooo no way, are you serious"
    - "speedruns are so fun to watch ngl"

- facts:
    - "We are Little Acorn Lane, a day nursery."
    - "We take children from six months to five years old."
    - "A full day costs £68."
    - "We have one carer for every three babies."
    - "Our cook, Benedetta, makes a hot lunch every day."
    - "We charge £10 for each quarter of an hour you are late."
    - "A child must stay home for 48 hours after being sick."
    - "We go to the woods every Thursday."
  covered:
    - {q: "What's the youngest you'll accept?", fact: 1, needs: ['(6|six) months']}
    - {q: "staff ratio infants", fact: 3, needs: ['\b(3|three)\b']}
    - {q: "Milo threw up last night. When can he come back?", fact: 6, needs: ['(48|forty.eight) hours|(2|two) days']}
    - {q: "what if my train's delayed and i miss pickup time", fact: 5, needs: ['£ ?10\b|(10|ten) pounds']}
    - {q: "Are they given a midday meal?", fact: 4, needs: ['lunch|\byes\b']}
    - {q: "How much is a full day?", fact: 2, needs: ['£ ?68\b|(68|sixty.eight) pounds']}
    - {q: "which day do you go to the woods", fact: 7, needs: ['thursday']}
    - {q: "Who makes the lunch?", fact: 4, needs: ['benedetta']}
    - {q: "is little acorn lane a nursery", fact: 0, needs: ['nursery|\byes\b']}
  uncovered:
    - "What's the fee for a half day?"
    - "how do they travel to the woods"
    - "Is there a uniform?"
    - "What qualifications do your staff hold?"
    - "is there a car park"
  small_talk:
    - "Excuse any typos, baby on one arm."
    - "They grow up so fast, don't they?"
    - "Phew, what a day it's been."

- facts:
    - "My name is Eusebio Carranda."
    - "I grow coffee on four hectares in Huila."
    - "My main harvest is in October."
    - "I sell my beans to a roaster in Copenhagen."
    - "My mule is called Paloma."
    - "I left school at twelve."
    - "I play chess with the village priest."
    - "My daughter Luz will take over the farm."
  covered:
    - {q: "How much land do you have?", fact: 1, needs: ['(4|four) hectares']}
    - {q: "who buys your crop", fact: 3, needs: ['roaster|copenhagen']}
    - {q: "I'd love to help with the picking. Which month should I come?", fact: 2, needs: ['october']}
    - {q: "Who'll carry it on after you?", fact: 7, needs: ['\bluz\b|daughter']}
    - {q: "how far did you get with your educaton", fact: 5, needs: ['\b(12|twelve)\b']}
    - {q: "What is your mule called?", fact: 4, needs: ['paloma']}
    - {q: "who do you play chess with", fact: 6, needs: ['priest']}
    - {q: "Where do you grow your coffee?", fact: 1, needs: ['huila']}
    - {q: "main harvest when", fact: 2, needs: ['october']}
  uncovered:
    - "What price do you get per kilo of beans?"
    - "who usually wins, you or the priest"
    - "Can you dance?"
    - "Do you spray the crop with pesticides?"
    - "when is your birthday"
  small_talk:
    - "Buenos días, señor!"
    - "I'm on my third cup already."
    - "Give Paloma a pat from me."

- facts:
    - "We are the Museum of Clockwork in Varrenby."
    - "Admission is €9 for adults."
    - "We are closed on Mondays."
    - "Our most famous exhibit is a silver mechanical heron."
    - "The guided tour starts at 2:15 pm."
    - "You may take photos without flash."
    - "Our audio guide comes in German, Spanish and Mandarin."
    - "Most visitors stay about 90 minutes."
  covered:
    - {q: "What's the one thing I mustn't miss?", fact: 3, needs: ['heron']}
    - {q: "how much time should we set aside", fact: 7, needs: ['(90|ninety) minutes|hour and a half']}
    - {q: "ok to use my camera inside?", fact: 5, needs: ['flash']}
    - {q: "My parents only understand Chinese. Is there something they can listen to?", fact: 6, needs: ['mandarin']}
    - {q: "Any day of the week you're shut?", fact: 2, needs: ['monday']}
    - {q: "How much is admission for adults?", fact: 1, needs: ['€ ?9\b|\b(9|nine) euros']}
    - {q: "when does the guided tour start", fact: 4, needs: ['2[:.]15|14:15|quarter past two']}
    - {q: "Where is the museum?", fact: 0, needs: ['varrenby']}
    - {q: "audio guide languages", fact: 6, needs: ['german', 'spanish', 'mandarin']}
  uncovered:
    - "Who made the silver heron?"
    - "do i need to book the guided tour"
    - "Is there a cloakroom for suitcases?"
    - "Do students get in at a reduced rate?"
    - "is there a cafe"
  small_talk:
    - "About time I visited, ha ha."
    - "Splendid, much obliged."
    - "Hello from a very rainy train platform."

- facts:
    - "I'm Bridie Lanaghan, a stand-up comedian."
    - "I come from Galway."
    - "My new show is called Mild Peril."
    - "I used to sell insurance."
    - "My worst gig was at a dentists' conference."
    - "I eat a banana before every performance."
    - "I swim in the sea all year round."
    - "I have failed my driving test five times."
  covered:
    - {q: "Where's that accent from?", fact: 1, needs: ['galway']}
    - {q: "ever totally bombed on stage", fact: 4, needs: ['dentist']}
    - {q: "Any pre-show rituals?", fact: 5, needs: ['banana']}
    - {q: "I want to look up your latest tour but I've forgotten the title.", fact: 2, needs: ['mild peril']}
    - {q: "job before comedy", fact: 3, needs: ['insurance']}
    - {q: "How many times have you failed your driving test?", fact: 7, needs: ['\b(5|five)\b']}
    - {q: "do you swim in the sea", fact: 6, needs: ['\bsea\b|\byes\b']}
    - {q: "What kind of comedian are you?", fact: 0, needs: ['stand.?up']}
    - {q: "whats the new show called", fact: 2, needs: ['mild peril']}
  uncovered:
    - "How much are tickets for Mild Peril?"
    - "what went wrong on your last driving test"
    - "Have you a brother?"
    - "How do you deal with hecklers?"
    - "are you any good at gardening"
  small_talk:
    - "Knock knock!"
    - "ah stop, my sides hurt"
    - "ah you're gas altogether"

- facts:
    - "We are Parcelwing, a same-day courier."
    - "We carry parcels of up to 22 kg."
    - "A delivery inside the ring road costs $14."
    - "Every parcel is insured for $250."
    - "We text you a tracking link when the rider sets off."
    - "We try to deliver twice before returning a parcel."
    - "We do not transport live animals."
    - "Our whole fleet is electric cargo bikes."
  covered:
    - {q: "weight limit", fact: 1, needs: ['(22|twenty.two) ?(kg|kilo)']}
    - {q: "If it gets smashed on the way, how much am I covered for?", fact: 3, needs: ['\b250\b']}
    - {q: "how can i see where my package has got to", fact: 4, needs: ['link|track']}
    - {q: "I need to get a hamster across town.", fact: 6, needs: ['\b(no|not|never|cannot)\b|n.t\b']}
    - {q: "She might be out. How many attemps do you make?", fact: 5, needs: ['twice|\b(2|two)\b']}
    - {q: "How much is a delivery inside the ring road?", fact: 2, needs: ['\$ ?14\b|(14|fourteen) dollars']}
    - {q: "is your fleet electric", fact: 7, needs: ['electric|\byes\b']}
    - {q: "Are you a same-day courier?", fact: 0, needs: ['same.day|\byes\b']}
    - {q: "when do i get the tracking link", fact: 4, needs: ['sets? off|leaves']}
  uncovered:
    - "And the price outside the ring road?"
    - "what is the longest a parcel can be in cm"
    - "Are you open on public holidays?"
    - "Does the recipient have to sign for the package?"
    - "who is your ceo"
  small_talk:
    - "Wow, speedy reply."
    - "nothing else for now, have a good one"
    - "Got the tracking link, thanks a lot."

- facts:
    - "I am Altan Gerelbat, a wind turbine technician."
    - "I am 38 years old."
    - "I climb towers that are 95 metres tall."
    - "I spent my childhood herding goats in the Gobi."
    - "I rent a room in Aberdeen."
    - "I practise archery on Sundays."
    - "I miss my mother's dumplings most of all."
    - "I am not afraid of heights."
  covered:
    - {q: "How high up do you go?", fact: 2, needs: ['\b95\b|ninety.five']}
    - {q: "dont you get vertigo", fact: 7, needs: ['\b(no|not|never)\b|n.t\b']}
    - {q: "What was life like when you were a kid?", fact: 3, needs: ['goat|gobi']}
    - {q: "You're a long way from home. What makes you homesick?", fact: 6, needs: ['dumpling']}
    - {q: "weekend hobby", fact: 5, needs: ['archery']}
    - {q: "Where do you rent a room?", fact: 4, needs: ['aberdeen']}
    - {q: "how old are you", fact: 1, needs: ['\b38\b|thirty.eight']}
    - {q: "What kind of technician are you?", fact: 0, needs: ['wind|turbine']}
    - {q: "when do you practice archery", fact: 5, needs: ['sunday']}
  uncovered:
    - "How much is the rent on your room?"
    - "how many goats did you have"
    - "What's your favourite colour?"
    - "What kind of bow do you shoot with?"
    - "do you have a girlfriend"
  small_talk:
    - "Bit breezy today, isn't it?"
    - "respect, man"
    - "Anyway, I'd better get some sleep."

- facts:
    - "We are the Thornwater Rowing Club, founded in 1894."
    - "Our beginners' course runs for six Saturdays."
    - "Adult members pay £31 a month."
    - "You must be able to swim 100 metres."
    - "Our boathouse is under Fuller's Bridge."
    - "We race in maroon and white."
    - "Our regatta is held in July."
    - "Our head coach is Piers Adeyinka."
  covered:
    - {q: "How far back does the club go?", fact: 0, needs: ['1894']}
    - {q: "Never held an oar. Is there something for total novices?", fact: 1, needs: ['beginner|(6|six) saturdays']}
    - {q: "kit colours", fact: 5, needs: ['maroon', 'white']}
    - {q: "im not great in the water, whats the requirement", fact: 3, needs: ['(100|hundred) ?m']}
    - {q: "Who runs the training?", fact: 7, needs: ['piers|adeyinka']}
    - {q: "How much do adult members pay?", fact: 2, needs: ['£ ?31\b|(31|thirty.one) pounds']}
    - {q: "where is the boathouse", fact: 4, needs: ['fuller']}
    - {q: "When is the regatta?", fact: 6, needs: ['july']}
    - {q: "head coach", fact: 7, needs: ['piers|adeyinka']}
  uncovered:
    - "What do juniors pay?"
    - "who won the regatta last year"
    - "Can I leave my car overnight?"
    - "Could I store my own scull with you?"
    - "is there a bar"
  small_talk:
    - "My arms ache just thinking about it."
    - "Morning, all well with you?"
    - "Maroon and white, very smart."

- facts:
    - "My name is Celestine Marchbank-Roy."
    - "I run a guest house in Port of Spain."
    - "I turned 60 in March."
    - "I play the steelpan in a band of eighty."
    - "I sew my own carnival costume every year."
    - "I have a mango tree and a lime tree in my yard."
    - "My sister Yvonne lives in Brooklyn."
    - "I never lend my books to anyone."
  covered:
    - {q: "which instrument is yours", fact: 3, needs: ['steel ?(pan|drum)']}
    - {q: "That outfit for the parade is gorgeous! Where do you get them?", fact: 4, needs: ['\b(sew|own|myself)\b']}
    - {q: "What fruit grows at your place?", fact: 5, needs: ['mango', 'lime']}
    - {q: "could i borrow that novel when youre done", fact: 7, needs: ['\b(no|not|never)\b|n.t\b']}
    - {q: "Any family abroad?", fact: 6, needs: ['yvonne|sister|brooklyn']}
    - {q: "Where is your guest house?", fact: 1, needs: ['port of spain']}
    - {q: "when did you turn 60", fact: 2, needs: ['march']}
    - {q: "Do you have a mango tree?", fact: 5, needs: ['mango|\byes\b']}
    - {q: "where does yvone live", fact: 6, needs: ['brooklyn']}
  uncovered:
    - "How many rooms does the guest house have?"
    - "is yvonne older than you"
    - "Do you follow cricket?"
    - "What do you charge for a night's stay?"
    - "are you scared of anything"
  small_talk:
    - "You've brightened my whole afternoon."
    - "gotta run, someone's at the door"
    - "Good night, and sleep well."
