package native

// #include "dagstack_config.h"
import "C"

// Op is an operation. The header gives the arguments and results of each.
type Op uint8

// The operations.
const (
	Has             Op = C.DscOp_Has
	Get             Op = C.DscOp_Get
	GetString       Op = C.DscOp_GetString
	GetInt          Op = C.DscOp_GetInt
	GetNumber       Op = C.DscOp_GetNumber
	GetBool         Op = C.DscOp_GetBool
	GetDuration     Op = C.DscOp_GetDuration
	GetList         Op = C.DscOp_GetList
	Scope           Op = C.DscOp_Scope
	Snapshot        Op = C.DscOp_Snapshot
	Explain         Op = C.DscOp_Explain
	SourceIDs       Op = C.DscOp_SourceIds
	NewShape        Op = C.DscOp_NewShape
	Section         Op = C.DscOp_Section
	SectionError    Op = C.DscOp_SectionError
	NewTree         Op = C.DscOp_NewTree
	FeedTree        Op = C.DscOp_FeedTree
	NewLoader       Op = C.DscOp_NewLoader
	AddSource       Op = C.DscOp_AddSource
	AddTree         Op = C.DscOp_AddTree
	FinishLoad      Op = C.DscOp_FinishLoad
	SourceID        Op = C.DscOp_SourceId
	SourceFailed    Op = C.DscOp_SourceFailed
	CanonicalJSON   Op = C.DscOp_CanonicalJson
	IsSecretField   Op = C.DscOp_IsSecretField
	MaskValue       Op = C.DscOp_MaskValue
	Start           Op = C.DscOp_Start
	NewerView       Op = C.DscOp_NewerView
	Fetch           Op = C.DscOp_Fetch
	Offer           Op = C.DscOp_Offer
	NewEdits        Op = C.DscOp_NewEdits
	Set             Op = C.DscOp_Set
	Unset           Op = C.DscOp_Unset
	Reset           Op = C.DscOp_Reset
	ApplyEdits      Op = C.DscOp_ApplyEdits
	Wait            Op = C.DscOp_Wait
	ApplyWatched    Op = C.DscOp_ApplyWatched
	Subscribe       Op = C.DscOp_Subscribe
	Unsubscribe     Op = C.DscOp_Unsubscribe
	NextEvent       Op = C.DscOp_NextEvent
	Side            Op = C.DscOp_Side
	Scrub           Op = C.DscOp_Scrub
	Status          Op = C.DscOp_Status
	Close           Op = C.DscOp_Close
	Unresolved      Op = C.DscOp_Unresolved
	ChangedKey      Op = C.DscOp_ChangedKey
	Stamp           Op = C.DscOp_Stamp
	TryReload       Op = C.DscOp_TryReload
	Supply          Op = C.DscOp_Supply
	NewBackend      Op = C.DscOp_NewBackend
	LogIn           Op = C.DscOp_LogIn
	ResolveSecret   Op = C.DscOp_ResolveSecret
	ResolveVariable Op = C.DscOp_ResolveVariable
	AddSecretSource Op = C.DscOp_AddSecretSource
	SecretsInUse    Op = C.DscOp_SecretsInUse
	FetchSecrets    Op = C.DscOp_FetchSecrets
	ApplySecrets    Op = C.DscOp_ApplySecrets
	ResolveWanted   Op = C.DscOp_ResolveWanted
	OpenFlags       Op = C.DscOp_OpenFlags
	FlagSnapshot    Op = C.DscOp_FlagSnapshot
	CheckFlag       Op = C.DscOp_CheckFlag
	ListFlags       Op = C.DscOp_ListFlags
	SetFlag         Op = C.DscOp_SetFlag
	KillFlag        Op = C.DscOp_KillFlag
	FlagReasons     Op = C.DscOp_FlagReasons
	NewStoreOptions Op = C.DscOp_NewStoreOptions
	AddStoreSecrets Op = C.DscOp_AddStoreSecrets
	OpenStore       Op = C.DscOp_OpenStore
	StoreRegister   Op = C.DscOp_StoreRegister
	StoreGet        Op = C.DscOp_StoreGet
	StoreEntry      Op = C.DscOp_StoreEntry
	StoreSet        Op = C.DscOp_StoreSet
	StoreList       Op = C.DscOp_StoreList
	StoreSchema     Op = C.DscOp_StoreSchema
	StoreDelete     Op = C.DscOp_StoreDelete
	StoreHistory    Op = C.DscOp_StoreHistory
	StoreRollback   Op = C.DscOp_StoreRollback
	CloseStore      Op = C.DscOp_CloseStore
	StoreListen     Op = C.DscOp_StoreListen
	NextStoreEvent  Op = C.DscOp_NextStoreEvent
	StopListening   Op = C.DscOp_StopListening
	ScrubValues     Op = C.DscOp_ScrubValues
	StoreWarnings   Op = C.DscOp_StoreWarnings
	WaitForWarnings Op = C.DscOp_WaitForWarnings
	TakeWarnings    Op = C.DscOp_TakeWarnings
)

// Request is what the core asks of a [Host]. The header gives the arguments and answer of each.
type Request uint8

// The requests.
const (
	Variable        Request = C.DscRequest_Variable
	VariableNames   Request = C.DscRequest_VariableNames
	Validate        Request = C.DscRequest_Validate
	Resolve         Request = C.DscRequest_Resolve
	Warning         Request = C.DscRequest_Warning
	Published       Request = C.DscRequest_Published
	Deliver         Request = C.DscRequest_Deliver
	StartWaiting    Request = C.DscRequest_StartWaiting
	WatchOwnSources Request = C.DscRequest_WatchOwnSources
	ResolveSecrets  Request = C.DscRequest_ResolveSecrets
)

// Tag is the first byte of an encoded value. The header says what follows each.
type Tag uint8

// The tags.
const (
	Null        Tag = C.DscTag_Null
	False       Tag = C.DscTag_False
	True        Tag = C.DscTag_True
	Int         Tag = C.DscTag_Int
	Float       Tag = C.DscTag_Float
	Duration    Tag = C.DscTag_Duration
	String      Tag = C.DscTag_String
	List        Tag = C.DscTag_List
	Map         Tag = C.DscTag_Map
	Key         Tag = C.DscTag_Key
	End         Tag = C.DscTag_End
	Substituted Tag = C.DscTag_Substituted
	BigInt      Tag = C.DscTag_BigInt
	Unsupported Tag = C.DscTag_Unsupported
	SecretRef   Tag = C.DscTag_SecretRef
)
