package field

import (
	"strings"

	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/payload"
)

// maxPhraseWords is the most words that an entry of phrases consists of.
const maxPhraseWords = 4

// phrases are the endings that make a name personal, with their words joined.
var phrases = func() map[string]Field {
	table := map[string]Field{}
	for f, list := range map[Field]string{
		{Kind: kind.Name}: `firstname lastname middlename fullname givenname familyname surname forename maidenname
			nickname legalname preferredname birthname realname fname lname username screenname loginname
			middleinitial initials patronymic nameoncard nameonaccount embossedname namefirst namelast namemiddle
			accounttitle careof`,
		{Kind: kind.Address}: `address addr addressline street streetname streetnumber housenumber housename apartment
			city town suburb zip zipcode postcode postalcode postal pobox eircode zipplus adrs residence locality municipality thoroughfare
			lat latitude latitud lon lng longitude longitud latlng latlon latlong coordinate coord geo geolocation geopoint geohash gps
			breitengrad laengengrad`,
		{Kind: kind.Birth}: `birth birthdate birthday birthtime birthyear birthmonth birthplace dateofbirth dob born bornon
			bornat bday bdate yob`,
		{Kind: kind.SSN}: `ssn ssnnumber socialsecurity socialsecuritynumber socialsecurityno socialsecurityid socsecnumber
			ssnumber`,
		{Kind: kind.ID}: `nationalid nationalidnumber nationalidentifier nationalidentitynumber nationalnumber
			nationalinsurance nationalinsurancenumber nino socialinsurancenumber governmentid citizenid personalid
			personalnumber personnummer idnumber idcard idcardnumber identitynumber identificationnumber documentnumber
			taxid taxidnumber taxidentifier taxnumber taxno taxpayerid taxfilenumber tin itin ein tfn vatid vatnumber
			fiscalcode codicefiscale cpf curp dni nif bsn pesel nric aadhaar aadhaarnumber passport passportnumber
			passportno passportid driverlicense driverslicense drivinglicense driverlicence driverslicence
			drivinglicence licensenumber licencenumber licenseplate mrn medicalrecordnumber nhsnumber medicarenumber
			insurancenumber nationalidentity nationalregistrationnumber ninumber nin nid taxref taxreference
			taxpayernumber fein utr cnpj cpr aadhar dlnumber iddocument identitydocument identitycard personalcode
			residentid medicareid medicaidid`,
		{Kind: kind.Account}: `accountnumber accountno accountnum accountnbr acctnumber acctno acctnum acctnbr
			routingnumber transitnumber aba bsb sortcode bban clabe`,
		{Kind: kind.IBAN}: `iban ibannumber ibancode`,
		{Kind: kind.Card}: `cardnumber cardno cardnum ccnumber ccnum primaryaccountnumber`,
		{Kind: kind.Phone}: `phone phonenumber phoneno phonenum telephone telephonenumber tel telno telecom mobilenumber
			mobileno mobilephone cellphone cellnumber fax faxnumber contactnumber contactno msisdn
			phn phnumber phno landline smsnumber callerid`,
		{Kind: kind.Email}: `email emailaddress emailaddr emailid mailaddress eml`,
		{Kind: kind.IP}:    `ip ipv ipaddress ipvaddress ipaddr remoteaddr remoteaddress forwarded forwardedfor`,
		{Kind: kind.Secret}: `password passwd pwd passphrase passcode pin pincode otp totp cvv cvc securitycode
			securityanswer verificationcode recoverycode backupcode apikey accesskey accesskeyid secretkey privatekey
			signingkey encryptionkey sessionkey subscriptionkey licensekey authkey appkey secret credential
			accesstoken refreshtoken idtoken authtoken sessionid jsessionid phpsessid sessid csrf csrfmiddlewaretoken xsrf jwt bearer
			samlresponse assertion clientcert token pw pswd passkey pinblock cvn csc masterkey hmackey sharedkey sshkey
			clientkey consumerkey mfacode otpcode authcode authorizationcode accesscode resetcode cvvcode codeverifier
			oauthverifier seedphrase recoveryphrase`,

		{kind.Account, Container}: `account acct routing`,
		{kind.Card, Container}:    `card creditcard debitcard cc pan`,
		{kind.Phone, Container}:   `mobile mob cell whatsapp`,
		{kind.ID, Container}:      `identifier license licence sin taxcode`,
		{kind.Secret, Container}:  `pass tokens authorization authentication auth session sid cookie signature sig`,
	} {
		for phrase := range strings.FieldsSeq(list) {
			table[phrase] = f
		}
	}
	return table
}()

// mentions are the words that make a field's strings personal, wherever they are in its name.
var mentions = map[string]kind.Kind{
	"address": kind.Address, "street": kind.Address, "birth": kind.Birth, "born": kind.Birth, "dob": kind.Birth, "ssn": kind.SSN,
	"geburtsdatum": kind.Birth, "naissance": kind.Birth, "nacimiento": kind.Birth, "nascimento": kind.Birth, "nascita": kind.Birth, "geboortedatum": kind.Birth,
	"passport": kind.ID, "iban": kind.IBAN, "phone": kind.Phone, "email": kind.Email,
	"password": kind.Secret, "secret": kind.Secret,
}

var roles = func() map[string]Role {
	table := map[string]Role{}
	for r, list := range map[Role]string{
		Detail: `status type kind use system object currency ccy verified enabled xmlns`,
		Detail | Measure: `amount amt total subtotal balance bal price fee cost count quantity qty rank
			created updated modified`,
		Measure: `cash shares units weight rate ratio percent percentage size length limit remaining offset page index score
			duration ms seconds age date time timestamp at year month day expires`,
		Version:    `version build release firmware ua`,
		Identifier: `cid uid clientid userid customerid accountid memberid sub subject sku ref reference`,
		Person: `person people individual client customer user member patient owner holder cardholder accountholder
			policyholder shareholder contact employee staff manager author sender recipient receiver payer payee
			beneficiary buyer seller borrower applicant guest passenger traveler traveller driver student teacher
			subscriber spouse partner child children parent mother father guardian dependent kin nominee trustee
			advisor adviser doctor physician practitioner signer signatory representative director assignee reviewer
			attendee participant debtor creditor counterparty tenant insured dbtr cdtr guarantor investor remitter originator
			taxpayer consignee addressee requester witness attn shipto billto billing shipping profile`,
		PersonOrSetting: `billing shipping profile client driver parent child tenant contact`,
		ThingOrPerson:   `field property attribute param parameter model`,
		Thing: `product fund security instrument holding position asset stock bond etf portfolio benchmark plan feature
			file folder directory attachment image category tag brand model event operation service application app
			method action package module class table column field property attribute header param parameter option
			metric queue topic bucket domain host server cluster region country currency language role group
			project template report job task rule coupon campaign company organization organisation bank institution
			merchant supplier store exchange sector error exception type status strategy scheme branch carrier`,
		PersonSibling:  `gender sex age nationality`,
		HumanSibling:   `gender sex nationality`,
		ThingSibling:   `price sku symbol ticker isin cusip sedol quantity qty shares mime mimetype extension`,
		Name:           `name nm`,
		NamePart:       `first last middle given family full text formatted prefix suffix`,
		StandalonePart: `first last middle given family`,
		Number:         `number num no nbr nr`,
		Label:          `name key type system field label id code path`,
		Value:          `value val`,
		Key:            `key code access refresh`,
	} {
		for word := range strings.FieldsSeq(list) {
			table[word] |= r
		}
	}
	return table
}()

var (
	// qualifiers may follow a personal phrase without changing what it is.
	qualifiers = payload.WordSet(`value text string str raw plain hash hashed masked encrypted formatted normalized list line info
		details data home work business primary secondary alt old new last four digits confirm confirmation kana kanji pem
		en ar local latin display deg degrees`)
	// pairPrefixes start the names of a label and value pair: fieldName and fieldValue.
	pairPrefixes = payload.WordSet(`field attribute property param parameter claim header id identifier document contact string`)
	// lookupKeyPrefixes come before a "key" that identifies something and is not a secret.
	lookupKeyPrefixes = payload.WordSet(`idempotency partition sort range row primary foreign cache object public routing lookup`)
	// metadataSuffixes end a name that refers to personal data but holds none, as in address_id.
	metadataSuffixes = payload.WordSet(`id ids check collection validation source format policy provider template required preference`)
	// neutralWords imply nothing about a value, and are not people's names.
	neutralWords = payload.WordSet(`description title message notes items result url default api`)
	// identifierWords end the name of a number that is no quantity.
	identifierWords = payload.WordSet(`id ids code number no zip version year status type date time timestamp at created updated modified expires`)
	// dateWords name a date or a part of one.
	dateWords = payload.WordSet(`date time timestamp year month day`)
	// countPrefixes start the name of a count, as in total_emails.
	countPrefixes = payload.WordSet(`total num count max min`)
)
