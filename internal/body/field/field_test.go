package field

import (
	"strings"
	"testing"

	"github.com/darkfork/darkfork/internal/body/kind"
)

func TestPersonalNames(t *testing.T) {
	for want, names := range map[kind.Kind]string{
		kind.Name:    "firstName FIRSTNAME first-name given_names account_holder_name customerName CUSTOMERNAME user.name last_name_kana CUST_NM CUSTNAME FRST_NM DbtrNm fullNameEn",
		kind.Address: "address billingAddresses address_line1 ADDR2 shipping_city postalCode zip5 cities homeaddress ADDR_LN_1 PstlAdr StrtNm ZIP_CD locality",
		kind.Birth:   "dob DateOfBirth birth_date _birthDate place_of_birth birthYear BRTH_DT CUSTDOB dob_year birthDateTime",
		kind.SSN:     "SSN userssn ssn_last4 social_security_number SOC_SEC_NUM PER_SSN",
		kind.ID:      "tax_ids nationalId passportNo drivers_license_number TAX_ID_NBR natl_id licenseNo idNo",
		kind.Account: "accountNumber acct_no bank_account_number routing-number ACCNO acc_no accountNr routingNo",
		kind.Card:    "cardNumber credit_card_number CARD_NBR ccNo PAN_NO",
		kind.Phone:   "phone phoneNumbers phone_home TEL mobile_number PHN_NBR mob_no faxNo",
		kind.Email:   "email E-Mail emailAddress customeremail receipt_email",
		kind.IP:      "ip client_ip ipAddress ipv6_address X-Forwarded-For",
		kind.Secret:  "password password_hash newPassword X-API-Key refresh_token cvv JSESSIONID token APITOKEN userPw pinNumber",
		kind.None: `capacity electricity microphone japan tip ship description shipping amount city_tax address_count
			address_id email_status token_type total_emails number_of_addresses fund_name filename hostname name id
			email_template_id accountType account_id orderNumber 42 adr casino cards_number num_emails no_of_phones
			price_per_token birth_rate tokens STATUS_NM`,
	} {
		for name := range strings.FieldsSeq(names) {
			got := kind.None
			if f := Classify(name); f.AlwaysPersonal() {
				got = f.Kind
			}
			if got != want {
				t.Errorf("%s is %q, want %q", name, got, want)
			}
		}
	}
}

// An InVocabulary name is stored without being searched, so it must contain nothing else.
func TestInVocabulary(t *testing.T) {
	for name, want := range map[string]bool{
		"total": true, "first_name": true, "accountType": true,
		"user42": false, "Lindqvist total": false, "email@account.name": false, "name\xff": false, "": false,
	} {
		if got := Classify(name).Role.Has(InVocabulary); got != want {
			t.Errorf("%q: InVocabulary is %v", name, got)
		}
	}
}
